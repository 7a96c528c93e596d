import { Columns3, Plus, Unplug } from "lucide-react";
import { useState } from "react";
import { Refusal } from "../../api/operation";
import { SaveBar } from "../../components/SaveBar";
import { Button, LinkButton } from "../../ui/Button";
import { EmptyState } from "../../ui/feedback";
import { SearchField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useDraft } from "../../ui/hooks";
import { Card } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { hasSent, saveReprocessing } from "../plan/confirmations";
import { useStream } from "../useStream";
import { Warnings } from "../Warnings";
import { mappingDrafts, mappingInputs, mappingOf, mappingProblems } from "./mappings";
import { MappingsTable } from "./MappingsTable";

const path = "input.mappings";

export function MappingsTab() {
  const { stream, exportDenial } = useStream();
  const [search, setSearch] = useState("");
  const draft = useDraft({ version: stream.version, mappings: mappingDrafts(stream.export) });
  const { version, mappings } = draft.values;
  if (!stream.export)
    return <NoExportTarget>Field mappings name the fields in the export target, so the stream needs one first.</NoExportTarget>;

  async function save() {
    setSearch(""); // It could hide the row at fault.
    const problems = mappingProblems(mappings, path, true);
    if (problems.length > 0) throw new Refusal(problems);
    if (!(await saveReprocessing(stream, { expectedVersion: version, mappings: mappingInputs(mappings) }))) return;
    draft.reset();
    toast("The mappings are saved.");
  }

  const add = (
    <Button
      icon={Plus}
      disabledReason={exportDenial}
      onPress={() => draft.set({ mappings: [...mappings, { ...mappingOf(""), added: true }] })}
    >
      Add mapping
    </Button>
  );
  return (
    <Form onSubmit={save} dirty={draft.dirty} problems={mappingProblems(mappings, path, false)}>
      <SaveBar draft={draft} denial={exportDenial} action="Save mappings" reprocesses={hasSent(stream)}>
        Each mapping sends one field, under the name that you give it. Fields without a mapping are not sent.
      </SaveBar>
      <Warnings stream={stream} />
      <Card>
        {mappings.length === 0 ? (
          <EmptyState icon={Columns3} title="Only the default properties are sent" action={add}>
            Add a mapping for each further field that the target should get.
          </EmptyState>
        ) : (
          <>
            <div className="row between">
              <SearchField label="Search mappings" value={search} onChange={setSearch} />
              {add}
            </div>
            <MappingsTable name={path} search={search} {...draft.bind("mappings")} />
          </>
        )}
      </Card>
    </Form>
  );
}

export function NoExportTarget({ children }: { children: string }) {
  return (
    <Card>
      <EmptyState
        icon={Unplug}
        title="No export target yet"
        action={
          <LinkButton variant="primary" to="../export">
            Choose a target
          </LinkButton>
        }
      >
        {children}
      </EmptyState>
    </Card>
  );
}

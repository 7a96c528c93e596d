import { ArrowRight, Plus } from "lucide-react";
import { mutate } from "../../api/client";
import { refuse } from "../../api/operation";
import { FolderField } from "../../components/FolderField";
import { SaveBar } from "../../components/SaveBar";
import { Button, LinkButton } from "../../ui/Button";
import { TextField } from "../../ui/fields";
import { FieldProblem, Form } from "../../ui/Form";
import { useDraft } from "../../ui/hooks";
import { Card, Facts, Time } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { hasSent, saveReprocessing } from "../plan/confirmations";
import { UpdateStreamDocument } from "../stream.gen";
import { useStream } from "../useStream";
import { Warnings } from "../Warnings";
import { actionDraft, actionInput, newAction } from "./actions";
import { ActionsEditor } from "./ActionsEditor";
import { filterOf, gapsIn } from "./filter";
import { FilterCard, useLiveCount } from "./FilterCard";
import { useFields } from "./useFields";

export function Configuration() {
  const { stream, denial, exportDenial } = useStream();
  const fields = useFields();
  const draft = useDraft({
    version: stream.version,
    name: stream.name,
    description: stream.description,
    folder: stream.folder?.name ?? "",
    filter: filterOf(stream.filter),
    actions: stream.actions.map(actionDraft),
  });
  const { version, filter, actions, ...details } = draft.values;
  const count = useLiveCount(filter, fields);
  const reprocesses = draft.changed("filter") || draft.changed("actions");
  const disabled = Boolean(denial);

  async function save() {
    refuse(
      actions.reduce(
        (gaps, { when }, index) => ({ ...gaps, ...gapsIn(when, `input.actions.${index}.when`) }),
        gapsIn(filter, "input.filter"),
      ),
    );
    const input = {
      ...details,
      expectedVersion: version,
      ...(draft.changed("filter") && { filter }),
      ...(draft.changed("actions") && { actions: actions.map(actionInput) }),
    };
    if (!reprocesses) await mutate(UpdateStreamDocument, { id: stream.id, input });
    else if (!(await saveReprocessing(stream, input))) return;
    draft.reset();
    toast("The stream is saved.");
  }

  return (
    <Form onSubmit={save} dirty={draft.dirty} problems={count.problems}>
      <SaveBar draft={draft} denial={denial} reprocesses={reprocesses && hasSent(stream)}>
        Choose which golden records are sent, and what is changed on the way.
      </SaveBar>
      <Warnings stream={stream} />
      <div className="with-aside">
        <div className="stack">
          <FilterCard
            description={filter ? "Only golden records that match are sent." : "Without filters, every golden record is sent."}
            {...draft.bind("filter")}
            count={count}
            fields={fields}
            denial={exportDenial}
          />
          <Card title="Actions" description="They run in order, on the copy that is sent. The golden records stay as they are.">
            <ActionsEditor {...draft.bind("actions")} fields={fields} denial={exportDenial} />
            <FieldProblem name="input.actions" />
            <div>
              <Button icon={Plus} disabledReason={exportDenial} onPress={() => draft.set({ actions: [...actions, newAction] })}>
                Add action
              </Button>
            </div>
          </Card>
        </div>
        <div className="stack">
          {!stream.export && (
            <Card title="Where do the records go?" description="This stream has no export target yet.">
              <LinkButton to="export" icon={ArrowRight}>
                Choose a target
              </LinkButton>
            </Card>
          )}
          <Card title="Details">
            <TextField label="Name" name="input.name" disabled={disabled} {...draft.bind("name")} />
            <TextField label="Description" name="input.description" optional rows={3} disabled={disabled} {...draft.bind("description")} />
            <FolderField disabled={disabled} {...draft.bind("folder")} />
            <Facts
              facts={[
                ["Id", <code>{stream.id}</code>],
                ["Created", <Time at={stream.createdAt} />],
                ["Edited", <Time at={stream.updatedAt} />],
              ]}
            />
          </Card>
        </div>
      </div>
    </Form>
  );
}

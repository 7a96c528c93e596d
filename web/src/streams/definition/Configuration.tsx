import { ArrowRight, Eye, Plus } from "lucide-react";
import { mutate } from "../../api/client";
import { useApi } from "../../api/hooks";
import { problemsOf, refuse } from "../../api/operation";
import { useDenial } from "../../api/session";
import { FolderField } from "../../components/FolderField";
import { SaveBar } from "../../components/SaveBar";
import { Button, LinkButton } from "../../ui/Button";
import { Dialog, openDialog } from "../../ui/Dialog";
import { TextField } from "../../ui/fields";
import { FieldProblem, Form } from "../../ui/Form";
import { useDebounced, useDraft } from "../../ui/hooks";
import { Card, Facts, Time } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { hasSent, saveReprocessing } from "../plan/confirmations";
import { UpdateStreamDocument } from "../stream.gen";
import { useStream } from "../useStream";
import { Warnings } from "../Warnings";
import { actionDraft, actionInput, newAction } from "./actions";
import { ActionsEditor } from "./ActionsEditor";
import { MatchCountDocument } from "./definition.gen";
import { type Filter, filterOf, gapsIn, hasItsValues, newRule, rulesOf } from "./filter";
import { FilterEditor } from "./FilterEditor";
import { describeCount, Matches } from "./Matches";
import { type Fields, useFields } from "./useFields";

/** Counts the records of a filter as it is being typed. What the server finds wrong with it comes back as problems. */
function useLiveCount(filter: Filter | null, fields: Fields) {
  const denial = useDenial("records", "INFORMED");
  const isComplete = (filter: Filter | null) => rulesOf(filter).every((rule) => fields.find(rule.field) && hasItsValues(rule));
  const settled = useDebounced(filter, 350);
  const { data, error } = useApi(MatchCountDocument, { filter: settled }, { enabled: !denial && isComplete(settled) });
  const current = JSON.stringify(settled) === JSON.stringify(filter);
  const problems = current && error ? problemsOf(error).map((problem) => ({ ...problem, field: ["input", ...problem.field] })) : [];
  const obstacle = denial ?? ((!isComplete(filter) || problems.length > 0) && "Complete the rules to see what matches.");
  return {
    problems,
    obstacle,
    text: obstacle ? !denial && obstacle : current && data ? describeCount(data.records.totalCount) : "Counting…",
  };
}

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

  const preview = () =>
    openDialog((close) => (
      <Dialog title="Preview condition" size="drawer" onClose={close}>
        <Matches filter={filter} />
      </Dialog>
    ));

  return (
    <Form onSubmit={save} dirty={draft.dirty} problems={count.problems}>
      <SaveBar draft={draft} denial={denial} reprocesses={reprocesses && hasSent(stream)}>
        Choose which golden records are sent, and what is changed on the way.
      </SaveBar>
      <Warnings stream={stream} />
      <div className="with-aside">
        <div className="stack">
          <Card
            title="Filters"
            description={filter ? "Only golden records that match are sent." : "Without filters, every golden record is sent."}
            actions={
              <>
                <span className="muted numeric" role="status">
                  {count.text}
                </span>
                <Button small icon={Eye} disabledReason={count.obstacle} onPress={preview}>
                  Preview condition
                </Button>
              </>
            }
          >
            {filter ? (
              <FilterEditor
                name="input.filter"
                value={filter}
                onChange={(filter) => draft.set({ filter })}
                fields={fields}
                denial={exportDenial}
              />
            ) : (
              <div>
                <Button icon={Plus} disabledReason={exportDenial} onPress={() => draft.set({ filter: { all: [newRule] } })}>
                  Add first filter
                </Button>
              </div>
            )}
          </Card>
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

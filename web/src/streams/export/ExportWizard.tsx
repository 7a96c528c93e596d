import { ArrowLeft, ArrowRight, Plus, Send } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { mutate } from "../../api/client";
import { useApi } from "../../api/hooks";
import { problemsOf, Refusal, refuse } from "../../api/operation";
import { useDenial } from "../../api/session";
import { Button, LinkButton } from "../../ui/Button";
import { EmptyState, Pending, StatusBadge } from "../../ui/feedback";
import { Checkbox, Choice, TextField } from "../../ui/fields";
import { Form, SubmitButton } from "../../ui/Form";
import { sentence } from "../../ui/format";
import { Card, Steps } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { saveReprocessing } from "../plan/confirmations";
import { UpdateStreamDocument } from "../stream.gen";
import { useStream } from "../useStream";
import { ExistingTableFields } from "./ExistingTable";
import { type TargetChoiceFragment, TargetChoicesDocument } from "./export.gen";
import { mappingInputs, mappingProblems, modes } from "./mappings";
import { PropertiesStep } from "./PropertiesStep";
import { type ExportDraft, useExportDraft } from "./useExportDraft";

const steps = ["Choose connector", "Connector properties", "Properties to export"];
const stepOfInput: Partial<Record<string, number>> = {
  target: 0,
  name: 1,
  mode: 1,
  keepHistory: 1,
  takeOver: 1,
  matchOn: 1,
  onLeave: 1,
  insert: 1,
};
const mappingsPath = "input.export.mappings";

export function ExportWizard() {
  const { stream, denial } = useStream();
  const navigate = useNavigate();
  const [step, setStep] = useState(0);
  const draft = useExportDraft(stream);
  const { data, error } = useApi(TargetChoicesDocument, {}, { poll: step === 0 && 5000 });
  const addDenial = useDenial("exportTargets", "CONSULTED");
  if (!data) return <Pending error={error} />;

  const targets = data.targets.nodes;
  const { version, dropOldData, ...values } = draft.values;
  const target = targets.find(({ id }) => id === values.target);
  const moves = stream.export !== null && (draft.changed("target") || draft.changed("name"));

  async function save() {
    const problems = mappingProblems(values.mappings, mappingsPath, true);
    if (problems.length > 0) throw new Refusal(problems);
    const settings = {
      ...values,
      mappings: mappingInputs(values.mappings),
      omit: target?.connector.optionalBuiltins ? values.omit : [],
      ...(values.matchOn.length === 0 && ({ onLeave: "DELETE_OWN", insert: true } as const)),
    };
    const reprocesses = (
      ["target", "name", "mode", "edges", "codes", "omit", "mappings", "takeOver", "matchOn", "onLeave", "insert"] as const
    ).some(draft.changed);
    const page = location.pathname;
    const input = { expectedVersion: version, export: settings, dropOldData: moves && dropOldData };
    try {
      if (!reprocesses) await mutate(UpdateStreamDocument, { id: stream.id, input });
      else if (!(await saveReprocessing(stream, input, target && { ...settings, target }))) return;
    } catch (error) {
      setStep(Math.min(...problemsOf(error).map(({ field }) => stepOfInput[field[2] ?? ""] ?? 2)));
      throw error;
    }
    toast(stream.status === "NEW" ? "Saved. Start the stream when you are ready." : "The export configuration is saved.");
    if (location.pathname === page) await navigate(`/streams/${stream.id}/export`, { state: { discard: true } });
  }

  async function next() {
    refuse({
      "input.export.target": !target && "Choose an export target.",
      "input.export.name": step > 0 && !values.name && "Enter a name.",
    });
    if (step < 2) setStep(step + 1);
    else await save();
  }

  if (targets.length === 0) {
    return (
      <Card>
        <EmptyState
          icon={Send}
          title="There is no export target yet"
          action={
            <LinkButton variant="primary" to={`/targets/new?for=${stream.id}`} disabledReason={addDenial}>
              Add an export target
            </LinkButton>
          }
        >
          An export target is a system that streams can send to, such as a database. Add one, and you come back here.
        </EmptyState>
      </Card>
    );
  }

  // Every step stays rendered, so that the server's objections find their fields.
  return (
    <Form onSubmit={next} dirty={draft.dirty} problems={mappingProblems(values.mappings, mappingsPath, false)}>
      <div className="row between wrap">
        <Steps steps={steps} current={step} onSelect={setStep} />
        <div className="row">
          {stream.export && (
            <LinkButton variant="ghost" to={`/streams/${stream.id}/export`}>
              Cancel
            </LinkButton>
          )}
          {step > 0 && (
            <Button icon={ArrowLeft} onPress={() => setStep(step - 1)}>
              Back
            </Button>
          )}
          <SubmitButton disabledReason={denial}>
            {step < 2 ? (
              <>
                Next <ArrowRight />
              </>
            ) : (
              "Save"
            )}
          </SubmitButton>
        </div>
      </div>
      <div hidden={step !== 0}>
        <TargetStep
          draft={draft}
          targets={targets}
          disabled={Boolean(denial)}
          add={
            <LinkButton small icon={Plus} to={`/targets/new?for=${stream.id}`} disabledReason={addDenial}>
              Add an export target
            </LinkButton>
          }
        />
      </div>
      <div hidden={step !== 1}>
        {target && <ContainerStep draft={draft} target={target} oldName={moves ? stream.export?.name : undefined} />}
      </div>
      <div hidden={step !== 2}>{target && <PropertiesStep draft={draft} target={target} />}</div>
    </Form>
  );
}

interface TargetStepProps {
  draft: ExportDraft;
  targets: TargetChoiceFragment[];
  disabled: boolean;
  add: ReactNode;
}

function TargetStep({ draft, targets, disabled, add }: TargetStepProps) {
  function choose(target: string) {
    const connector = targets.find(({ id }) => id === target)?.connector;
    const offered = connector?.modes ?? [];
    draft.set({
      target,
      matchOn: connector?.existingTables ? draft.values.matchOn : [],
      mode: offered.includes(draft.values.mode) ? draft.values.mode : (offered[0] ?? "SYNCHRONIZED"),
    });
  }
  return (
    <Card
      title="Where should the records go?"
      description="An unhealthy target cannot be chosen until its health checks pass."
      actions={add}
    >
      <Choice
        label="Export target"
        hideLabel
        name="input.export.target"
        disabled={disabled}
        value={draft.values.target}
        onChange={choose}
        options={targets.map(({ id, name, health, healthMessage, connector, location }) => ({
          value: id,
          label: name,
          badge: <StatusBadge status={health} />,
          disabled: health === "UNHEALTHY",
          description: (
            <TargetNote title={connector.title} detail={health === "UNHEALTHY" && healthMessage ? sentence(healthMessage) : location} />
          ),
        }))}
      />
    </Card>
  );
}

function TargetNote({ title, detail }: { title: string; detail: string }) {
  return (
    <span className="stack snug">
      {title}
      <span className="truncate" title={detail}>
        {detail}
      </span>
    </span>
  );
}

function ContainerStep({ draft, target, oldName }: { draft: ExportDraft; target: TargetChoiceFragment; oldName?: string }) {
  const { containerKind, title, modes: offered } = target.connector;
  const matches = draft.values.matchOn.length > 0;
  const saved = useStream().stream.export;
  const wasEventLog = saved?.mode === "EVENT_LOG";
  const wasExisting = Boolean(saved?.matchOn.length);
  return (
    <Card title={`How should ${target.name} receive them?`}>
      <div className="stack narrow">
        <TextField
          label="Target name"
          name="input.export.name"
          help={`The name of the ${containerKind} that receives the records.`}
          {...draft.bind("name")}
        />
        <ExistingTableFields draft={draft} target={target} />
        {!matches && (
          <Choice
            label="Streaming mode"
            name="input.export.mode"
            options={(["SYNCHRONIZED", "EVENT_LOG"] as const).map((value) => ({
              value,
              ...modes[value],
              ...(!offered.includes(value) && { disabled: true, description: `${title} does not offer this mode.` }),
            }))}
            {...draft.bind("mode")}
          />
        )}
        {draft.values.mode === "EVENT_LOG" && (
          <Checkbox
            label="Keep earlier events when the stream is reprocessed"
            name="input.export.keepHistory"
            {...draft.bind("keepHistory")}
          />
        )}
        {draft.values.mode === "SYNCHRONIZED" && wasEventLog && (
          <Checkbox
            label="Give up the earlier events"
            help="A synchronized copy of the same name replaces them, and they cannot be sent again."
            value={!draft.values.keepHistory}
            onChange={(givesUp) => draft.set({ keepHistory: !givesUp })}
          />
        )}
        {!matches && (
          <Checkbox
            label={`Take over an existing ${containerKind} of this name`}
            name="input.export.takeOver"
            help="What it holds is replaced, and a copy of it is kept. Without this, Sluice touches only what this stream made."
            {...draft.bind("takeOver")}
          />
        )}
        {oldName && (
          <Checkbox
            label={
              wasExisting
                ? `Delete the rows that the stream has inserted into ${oldName}`
                : `Drop ${oldName}, which the stream has written so far`
            }
            help="Otherwise it stays, and is no longer updated."
            {...draft.bind("dropOldData")}
          />
        )}
      </div>
    </Card>
  );
}

import { useState } from "react";
import { flushSync } from "react-dom";
import { useNavigate } from "react-router";
import { mutate } from "../../api/client";
import { Refusal, refuse } from "../../api/operation";
import { useDenial } from "../../api/session";
import { report } from "../../flows/notices";
import { ConnectorName } from "../../components/ConnectorCards";
import { Button, LinkButton } from "../../ui/Button";
import { TextField } from "../../ui/fields";
import { Form, SubmitButton } from "../../ui/Form";
import { plural } from "../../ui/format";
import { useSearchParam } from "../../ui/hooks";
import { Card, Facts, Page, Steps } from "../../ui/layout";
import { type ConnectorKindFragment, CreateConnectionDocument } from "../connections.gen";
import { ownSettings } from "../SettingsFields";
import { connectionInput, type StepProps, useConnectionDraft } from "./draft";
import { SchemaStep } from "./SchemaStep";
import { SettingsStep } from "./SettingsStep";
import { StreamStep } from "./StreamStep";
import { useTrial } from "./useTrial";

type Step = "Settings" | "Stream" | "Schema" | "Name";

/** The step that has the fields of each part of the input. */
const stepsByInput: Partial<Record<string, Step>> = {
  properties: "Settings",
  target: "Settings",
  stream: "Stream",
  newStream: "Stream",
  schema: "Schema",
};

/** Nothing is saved before the last step, which creates the connection and its stream together. */
export function Wizard({ kind }: { kind: ConnectorKindFragment }) {
  const navigate = useNavigate();
  const denial = useDenial("streams", "CONSULTED");
  const [givenStream] = useSearchParam("stream");
  const draft = useConnectionDraft(kind, givenStream);
  const { values } = draft;
  const trial = useTrial({ kind, draft });
  const [step, setStep] = useState<Step>("Settings");
  const steps: Step[] = values.streamChoice === "new" ? ["Settings", "Stream", "Schema", "Name"] : ["Settings", "Stream", "Name"];
  const index = steps.indexOf(step);
  const goTo = (index: number) => setStep(steps[index] ?? step);

  async function create() {
    refuse({ "input.name": !values.name && "Enter a name." });
    try {
      const { connection, notices } = await mutate(CreateConnectionDocument, { input: connectionInput(kind, values) });
      await navigate(`/connections/${connection?.id}`);
      report("The connection is saved", notices);
    } catch (error) {
      const faulty = error instanceof Refusal ? error.problems.map(({ field }) => stepsByInput[field[1] ?? ""]) : [];
      // The fields must be on the screen before the form hands them their problems.
      flushSync(() => setStep(steps.find((other) => faulty.includes(other)) ?? step));
      throw error;
    }
  }

  async function next() {
    if (step === "Name") return create();
    refuse(gapsIn(step, { kind, draft }));
    if (step === "Stream" && values.streamChoice === "new") await trial.suggestSchema();
    goTo(index + 1);
  }

  return (
    <Page
      title={`New ${kind.title} ${kind.type.toLowerCase()}`}
      parents={[
        { label: "Connections", to: "/connections" },
        { label: "New", to: "/connections/new" },
      ]}
      description={kind.description}
    >
      <Steps steps={steps} current={index} onSelect={goTo} />
      <Form onSubmit={next} dirty={draft.dirty} problems={step === "Settings" ? trial.problems : undefined} className="stack narrow">
        {step === "Settings" && <SettingsStep {...{ kind, draft, trial }} />}
        {step === "Stream" && <StreamStep {...{ kind, draft }} />}
        {step === "Schema" && <SchemaStep {...{ kind, draft, trial }} />}
        {step === "Name" && <NameStep {...{ kind, draft }} />}
        <div className="row">
          {index > 0 && <Button onPress={() => goTo(index - 1)}>Back</Button>}
          <SubmitButton disabledReason={denial}>{step === "Schema" || step === "Name" ? "Save" : "Next"}</SubmitButton>
          <span className="grow" />
          <LinkButton to="/connections" variant="ghost">
            Cancel
          </LinkButton>
        </div>
      </Form>
    </Page>
  );
}

/** What is still to be filled in on a step, by path, as `refuse` takes it. */
function gapsIn(step: Exclude<Step, "Name">, { kind, draft: { values } }: StepProps): Record<string, string | false> {
  switch (step) {
    case "Settings":
      return Object.fromEntries(
        ownSettings(kind, values.target !== "").map(({ name, required, default: preset }) => [
          `input.properties.${name}`,
          required && preset === null && !values.settings[name] && "This setting is required.",
        ]),
      );
    case "Stream":
      return values.streamChoice === "new"
        ? { "input.newStream.name": !values.streamName && "Enter a name." }
        : { "input.stream": !values.stream && "Choose a stream." };
    case "Schema": {
      const { fields } = values.schema;
      const keyless = values.streamType === "CHANGE" && fields.every(({ keyOrder }) => keyOrder === undefined);
      return {
        ...Object.fromEntries(fields.map(({ name }, index) => [`input.schema.fields.${index}`, !name && "Enter a name."])),
        "input.schema": keyless && "A change stream needs a primary key. Tick one or more fields.",
      };
    }
  }
}

function NameStep({ kind, draft }: StepProps) {
  const { streamChoice, stream, streamName, streamType, schema } = draft.values;
  const chosen =
    streamChoice === "new"
      ? `${streamName}, a new ${streamType.toLowerCase()} stream with ${plural(schema.fields.length, "field")}`
      : stream;
  return (
    <Card title="Name the connection" description="It does nothing until you activate it.">
      <TextField label="Name" name="input.name" autoFocus {...draft.bind("name")} />
      <TextField label="Description" name="input.description" optional {...draft.bind("description")} />
      <Facts
        facts={[
          ["Connector", <ConnectorName {...kind} />],
          [kind.type === "SOURCE" ? "Writes to" : "Reads from", chosen],
        ]}
      />
    </Card>
  );
}

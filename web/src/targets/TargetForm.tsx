import { type ReactNode, useState } from "react";
import { request } from "../api/client";
import type { Problem } from "../api/operation";
import { ConnectionTest } from "../components/ConnectionTest";
import { ConnectorSettings } from "../components/ConnectorSettings";
import { nothingSaved, settingsDraft, settingsInput } from "../components/settingsDraft";
import { Checkbox, TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { useDraft } from "../ui/hooks";
import { Card } from "../ui/layout";
import { type TargetConnectorFragment, type TargetDetailsFragment, TestTargetDocument } from "./targets.gen";

export function useTargetDraft(target?: TargetDetailsFragment) {
  return useDraft({
    version: target?.version,
    name: target?.name ?? "",
    description: target?.description ?? "",
    autoResume: target?.autoResume ?? true,
    settings: settingsDraft(target ?? nothingSaved),
  });
}

interface TargetFormProps {
  connector: TargetConnectorFragment;
  /** Undefined for a new one. */
  target?: TargetDetailsFragment;
  draft: ReturnType<typeof useTargetDraft>;
  denial: string | undefined;
  onSubmit: () => unknown;
  header?: ReactNode;
  footer?: ReactNode;
}

export function TargetForm({ connector, target, draft, denial, onSubmit, header, footer }: TargetFormProps) {
  const properties = settingsInput(draft.values.settings, target);
  const [lastTest, setLastTest] = useState<{ of: string; problems: Problem[] }>();
  // A verdict holds only for the settings that were tried.
  const problems = lastTest?.of === JSON.stringify(properties) ? lastTest.problems : undefined;
  const disabled = Boolean(denial);

  async function test() {
    setLastTest(undefined);
    const { testTarget } = await request(TestTargetDocument, { input: { connector: connector.name, properties, target: target?.id } });
    setLastTest({ of: JSON.stringify(properties), problems: testTarget.userErrors });
  }

  return (
    <Form onSubmit={onSubmit} dirty={draft.dirty} problems={problems} className="stack narrow">
      {header}
      <Card>
        <div className="columns">
          <TextField label="Name" name="input.name" autoFocus={!target} disabled={disabled} {...draft.bind("name")} />
          <TextField label="Description" name="input.description" optional disabled={disabled} {...draft.bind("description")} />
        </div>
        <Checkbox
          label="Resume streams automatically"
          help="Streams stop when this target turns unhealthy. With this on, they go on by themselves once it is healthy again."
          disabled={disabled}
          {...draft.bind("autoResume")}
        />
      </Card>
      <Card title={`${connector.title} settings`}>
        <ConnectorSettings settings={connector.settings} saved={target} disabled={disabled} {...draft.bind("settings")} />
        <ConnectionTest settings={connector.settings} disabledReason={denial} onTest={test} problems={problems} />
      </Card>
      {footer}
    </Form>
  );
}

import { useApi } from "../../api/hooks";
import { useDenial } from "../../api/session";
import { ConnectionTest } from "../../components/ConnectionTest";
import { SelectField } from "../../ui/fields";
import { plural } from "../../ui/format";
import { Card } from "../../ui/layout";
import { SinkTargetsDocument } from "../connections.gen";
import { SettingsFields, useSecretNames } from "../SettingsFields";
import type { StepProps } from "./draft";
import { tableOf, type Trial } from "./useTrial";

export function SettingsStep({ kind, draft, trial }: StepProps & { trial: Trial }) {
  const { target, settings } = draft.values;
  const takesTarget = kind.settingsWithTarget !== null;
  const readDenial = useDenial("exportTargets", "INFORMED");
  const testDenial = useDenial("exportTargets", "CONSULTED");
  const all = useApi(SinkTargetsDocument, {}, { enabled: takesTarget && !readDenial }).data?.targets.nodes ?? [];
  const targets = takesTarget ? all.filter(({ connector }) => connector.name === kind.name) : [];
  const secretNames = useSecretNames();
  const usesNamedSecret = kind.settings.some(({ name, secret }) => secret && secretNames.includes(settings[name] ?? ""));
  const reachesOut = kind.settings.some(({ secret }) => secret);
  return (
    <Card title={`${kind.title} settings`}>
      {targets.length > 0 && (
        <SelectField
          label="Export target"
          name="input.target"
          help={targets.find(({ id }) => id === target)?.location ?? "An export target already has the address and the credentials."}
          options={[
            { value: "", label: "None: enter the settings here" },
            ...targets.map(({ id, name, health }) => ({
              value: id,
              label: health === "HEALTHY" ? name : `${name} (unhealthy)`,
              disabled: health !== "HEALTHY",
            })),
          ]}
          {...draft.bind("target")}
        />
      )}
      <SettingsFields kind={kind} withTarget={target !== ""} {...draft.bind("settings")} />
      {((kind.scans && reachesOut) || (takesTarget && !target)) && (
        <ConnectionTest
          settings={kind.settings}
          disabledReason={testDenial ?? (takesTarget && usesNamedSecret && "A sink reads its named secret only once it is saved.")}
          onTest={trial.run}
          problems={trial.problems}
          finding={trial.found.some(tableOf) && `It can read ${plural(trial.found.length, "table")}.`}
        />
      )}
    </Card>
  );
}

import { type DataStreamType, emptySchema, type SchemaDraft, schemaInput } from "../../components/schemaDraft";
import { type SettingsDraft, settingsInput } from "../../components/settingsDraft";
import { useDraft } from "../../ui/hooks";
import type { ConnectorKindFragment, CreateConnectionInput } from "../connections.gen";
import { ownSettings } from "../SettingsFields";

interface Values {
  settings: SettingsDraft;
  /** An export target's id, or empty for settings of its own. */
  target: string;
  streamChoice: "new" | "existing";
  stream: string;
  streamName: string;
  streamDescription: string;
  streamFolder: string;
  streamType: DataStreamType;
  schema: SchemaDraft;
  name: string;
  description: string;
}

export function useConnectionDraft({ type }: ConnectorKindFragment, stream: string) {
  return useDraft<Values>({
    settings: {},
    target: "",
    streamChoice: stream || type === "SINK" ? "existing" : "new",
    stream,
    streamName: "",
    streamDescription: "",
    streamFolder: "",
    streamType: "APPEND",
    schema: emptySchema,
    name: "",
    description: "",
  });
}

export interface StepProps {
  kind: ConnectorKindFragment;
  draft: ReturnType<typeof useConnectionDraft>;
}

/** Leaves out what was typed before an export target was chosen. */
export function propertiesOf(kind: ConnectorKindFragment, { settings, target }: Values) {
  const own = ownSettings(kind, target !== "");
  return settingsInput(settings).filter(({ name }) => own.some((setting) => setting.name === name));
}

export function connectionInput(kind: ConnectorKindFragment, values: Values): CreateConnectionInput {
  const { name, description, target, stream, streamName, streamDescription, streamFolder, schema, streamType } = values;
  return {
    ...{ name, description, type: kind.type, connector: kind.name, target: target || undefined },
    properties: propertiesOf(kind, values),
    ...(values.streamChoice === "existing"
      ? { stream }
      : {
          newStream: { name: streamName, description: streamDescription, folder: streamFolder || undefined },
          schema: schemaInput(schema, streamType),
        }),
  };
}

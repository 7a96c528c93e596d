import { Link } from "react-router";
import { mutate } from "../api/client";
import { report } from "../flows/notices";
import { useFlow } from "../flows/useFlow";
import { confirmLoss } from "../components/confirmLoss";
import { SaveBar } from "../components/SaveBar";
import { settingsDraft, settingsInput } from "../components/settingsDraft";
import { confirm } from "../ui/confirm";
import { TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { useDraft } from "../ui/hooks";
import { Card } from "../ui/layout";
import { type ConnectionDetailsFragment, UpdateConnectionDocument } from "./connections.gen";
import { SettingsFields } from "./SettingsFields";
import { StreamField } from "./StreamField";

export function SettingsTab() {
  const { flow: connection, denial } = useFlow<ConnectionDetailsFragment>();
  const { id, version, name, description, connector, target, streams } = connection;
  // Streams that are each mapped to a table are changed with `sluice apply`.
  const only = streams.length === 1 && streams[0]?.resource.length === 0 ? streams[0].stream : undefined;
  const saved = settingsDraft(connection);
  const draft = useDraft({ version, name, description, settings: saved, stream: only?.name ?? "" });
  const disabled = Boolean(denial);

  async function save() {
    const { version: expectedVersion, settings, stream, ...details } = draft.values;
    const mayMove =
      draft.changed("stream") || connector.settings.some(({ name, secret }) => !secret && (settings[name] ?? "") !== (saved[name] ?? ""));
    const hasRun = connection.active || connection.monitoring.ingestion.count > 0;
    const body =
      "If it then reads or writes another place, such as another table or stream, it starts there from the earliest. New credentials never cause that.";
    if (mayMove && hasRun && !connection.eventsPath && !(await confirm({ title: "Save settings that are in use?", body, action: "Save" })))
      return;
    const input = {
      ...details,
      expectedVersion,
      properties: draft.changed("settings") ? settingsInput(settings, connection) : undefined,
      stream: draft.changed("stream") ? stream : undefined,
    };
    const updated = await confirmLoss("Save", (confirm) => mutate(UpdateConnectionDocument, { id, input: { ...input, confirm } }));
    if (!updated) return;
    draft.reset();
    report("The connection is saved", updated.notices);
  }

  return (
    <Form onSubmit={save} dirty={draft.dirty} className="stack narrow">
      <SaveBar draft={draft} denial={denial}>
        A running connection takes up new settings at once.
      </SaveBar>
      <Card>
        <div className="columns">
          <TextField label="Name" name="input.name" disabled={disabled} {...draft.bind("name")} />
          <TextField label="Description" name="input.description" optional disabled={disabled} {...draft.bind("description")} />
        </div>
      </Card>
      <Card
        title={`${connector.title} settings`}
        description={
          target && (
            <>
              The address and the credentials are those of the export target <Link to={`/targets/${target.id}`}>{target.name}</Link>.
            </>
          )
        }
      >
        <SettingsFields kind={connector} withTarget={target !== null} saved={connection} disabled={disabled} {...draft.bind("settings")} />
      </Card>
      {only && (
        <Card>
          <StreamField disabled={disabled} {...draft.bind("stream")} />
        </Card>
      )}
    </Form>
  );
}

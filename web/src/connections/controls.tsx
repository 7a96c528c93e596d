import { mutate } from "../api/client";
import { Refusal } from "../api/operation";
import { confirmLoss } from "../components/confirmLoss";
import { report } from "../flows/notices";
import { type Start, StartDialog } from "../flows/StartDialog";
import { confirm } from "../ui/confirm";
import { openDialog } from "../ui/Dialog";
import { sentence } from "../ui/format";
import { toast } from "../ui/toast";
import {
  ActivateConnectionDocument,
  type ConnectionDetailsFragment as Connection,
  DeactivateConnectionDocument,
  DeleteConnectionDocument,
} from "./connections.gen";

export async function start({ id, name }: Connection, { force, positions }: Start = { force: false, positions: [] }) {
  const startPosition = positions[0]?.position;
  const started = await confirmLoss("Activate", (confirm) => mutate(ActivateConnectionDocument, { id, force, startPosition, confirm }));
  if (started) report(`${name} is activated`, started.notices);
}

export function startFrom(connection: Connection) {
  const isSink = connection.type === "SINK";
  const consequences = isSink
    ? "It forgets its place and its parked records, and replaces all that it has written."
    : "It forgets its place and its parked records. What it reads again comes into the stream again.";
  openDialog(() => (
    <StartDialog
      name={connection.name}
      inputs={isSink ? connection.streams.map(({ stream }) => stream.name) : ["the source"]}
      consequences={consequences}
      onStart={(options) => start(connection, options)}
    />
  ));
}

const whileInactive: Partial<Record<string, string>> = {
  rest: "Events that are posted meanwhile are refused, so their senders must post them again.",
  datagen: "It makes no records until you activate it again.",
  "postgres-cdc": "The database keeps the changes for it meanwhile, so none is lost, but they take up more and more of its disk.",
};

export async function stop({ id, name, type, connector }: Connection) {
  const body =
    type === "SINK"
      ? "It keeps its place, and what it has written stays. New records wait in the stream, for as long as the stream retains them."
      : (whileInactive[connector.name] ?? "It keeps its place, and later goes on with what the source still has by then.");
  if (!(await confirm({ title: `Deactivate ${name}?`, body, action: "Deactivate" }))) return;
  await mutate(DeactivateConnectionDocument, { id });
  toast(`${name} is deactivated.`);
}

/** Asks, deletes, and tells whether it did. */
export async function remove({ id, name, connector }: Connection) {
  const slot = connector.name === "postgres-cdc" ? " Its replication slot is dropped." : "";
  const body = `Its settings, its place and its parked records are deleted.${slot} Its stream, and the data that it has written, stay.`;
  if (!(await confirm({ title: `Delete ${name}?`, body, action: "Delete", danger: true }))) return false;
  try {
    await mutate(DeleteConnectionDocument, { id, force: false });
  } catch (error) {
    if (!(error instanceof Refusal && error.has("CONFLICT"))) throw error;
    if (!(await confirm({ title: `Force the deletion of ${name}?`, body: sentence(error.message), action: "Force", danger: true })))
      return false;
    await mutate(DeleteConnectionDocument, { id, force: true });
  }
  toast(`${name} is deleted.`);
  return true;
}

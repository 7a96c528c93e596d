import { useNavigate, useParams } from "react-router";
import { useApi } from "../api/hooks";
import { FlowPage } from "../flows/FlowPage";
import { Badge, NotFound, Pending } from "../ui/feedback";
import { RedirectToId } from "../ui/RedirectToId";
import { ConnectionDocument } from "./connections.gen";
import { remove, start, startFrom, stop } from "./controls";

export default function ConnectionPage() {
  const { id = "" } = useParams();
  const navigate = useNavigate();
  const { data, error } = useApi(ConnectionDocument, { id }, { poll: 1500 });
  if (!data) return <Pending error={error} />;
  const { connection } = data;
  if (!connection) return <NotFound what="connection" back="/connections" />;
  // An address may have the name, which would stop working with a rename.
  if (id !== connection.id) return <RedirectToId id={connection.id} />;
  const { connector, type, eventsPath } = connection;
  return (
    <FlowPage
      flow={connection}
      badges={
        <Badge>
          {connector.title} {type.toLowerCase()}
        </Badge>
      }
      tabs={[{ to: "settings", label: "Settings" }, connector.name === "file" && { to: "runs", label: "Export runs" }]}
      onStart={() => start(connection)}
      onStartFrom={eventsPath ? undefined : () => startFrom(connection)}
      onStop={() => stop(connection)}
      onDelete={async () => (await remove(connection)) && navigate("/connections", { state: { discard: true } })}
    />
  );
}

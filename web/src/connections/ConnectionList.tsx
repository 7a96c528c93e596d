import { Cable, Plus } from "lucide-react";
import { usePaged } from "../api/hooks";
import { useDenial } from "../api/session";
import { FlowList } from "../flows/FlowList";
import { ConnectorName } from "../components/ConnectorCards";
import { StreamLinks } from "../components/StreamLinks";
import { LinkButton } from "../ui/Button";
import { EmptyState } from "../ui/feedback";
import { humanize } from "../ui/format";
import { ConnectionsDocument } from "./connections.gen";

export default function ConnectionList() {
  const list = usePaged(ConnectionsDocument, {}, (result) => result.connections, { poll: 2500 });
  const add = (
    <LinkButton to="new" variant="primary" icon={Plus} disabledReason={useDenial("streams", "CONSULTED")}>
      New connection
    </LinkButton>
  );
  return (
    <FlowList
      title="Connections"
      description="Sources bring records into streams, and sinks take them to other systems."
      list={list}
      add={add}
      textsOf={({ connector, streams }) => [connector.title, ...streams.map(({ stream }) => stream.name)]}
      empty={
        <EmptyState icon={Cable} title="No connections yet" action={add}>
          A connection joins a data stream to the outside. A source fills the stream from HTTP, Kafka or a database’s changes, and a sink
          writes it somewhere. The stream can be made on the way.
        </EmptyState>
      }
      columns={[
        { header: "Type", width: 84, cell: ({ type }) => humanize(type) },
        { header: "Connector", width: 200, cell: ({ connector }) => <ConnectorName {...connector} /> },
        { header: "Stream", cell: ({ streams }) => <StreamLinks streams={streams.map(({ stream }) => stream)} /> },
      ]}
    />
  );
}

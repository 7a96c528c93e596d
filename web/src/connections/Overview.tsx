import { Link } from "react-router";
import { useApi } from "../api/hooks";
import { FlowStats } from "../flows/FlowStats";
import { useFlow } from "../flows/useFlow";
import { LineageBar } from "../components/LineageBar";
import { ConnectorName } from "../components/ConnectorCards";
import { formatBytes, formatCount } from "../ui/format";
import { Card, Facts, Stat, Time } from "../ui/layout";
import { type ConnectionDetailsFragment, SourceLagDocument } from "./connections.gen";
import { Endpoint } from "./Endpoint";

type Fact = Parameters<typeof Facts>[0]["facts"][number];

export function Overview() {
  const { flow: connection, denial } = useFlow<ConnectionDetailsFragment>();
  const { id, name, type, connector, properties, secrets, target, streams, inbound, outbound, monitoring, eventsPath } = connection;
  // This asks the outside system, so it is read apart from the rest, and less often.
  const outside = useApi(SourceLagDocument, { id }, { enabled: type === "SOURCE" && !eventsPath, poll: 10_000 }).data?.connection;
  const lag = outside?.sourceLag;
  const newColumns = outside?.newColumns ?? [];
  const settings = connector.settings.map(({ name, title, secret, advanced, default: preset }): Fact => {
    const given = properties.find((property) => property.name === name)?.value;
    if (secret) return given ? [title, `The named secret ${given}`] : secrets.includes(name) && [title, "Stored"];
    const value = given ?? (advanced || target ? null : preset);
    return value !== null && [title, value];
  });
  const mappings = streams.map(
    ({ stream, resource }): Fact => resource.length > 0 && [`Into ${stream.name}`, resource.map(({ value }) => value).join(" · ")],
  );
  return (
    <>
      <LineageBar kind="CONNECTION" name={name} inbound={inbound} outbound={outbound} />
      <FlowStats figures={monitoring}>
        {type === "SINK" && <Stat label="Backlog" value={formatCount(monitoring.backlog)} note="waiting to be sent" />}
        {lag?.records != null && <Stat label="Behind the source" value={formatCount(lag.records)} note="records yet to read" />}
        {lag?.bytes != null && <Stat label="Behind the source" value={formatBytes(lag.bytes)} note="held by the replication slot" />}
      </FlowStats>
      <div className="columns">
        {eventsPath && <Endpoint path={eventsPath} connection={connection} denial={denial} />}
        {newColumns.length > 0 && (
          <Card title="New columns">
            <p>The source has gained these columns. To have one flow, add a field of its name to the stream.</p>
            <Facts facts={newColumns.map(({ table, name, type }): Fact => [`${table}.${name}`, <code>{type}</code>])} />
          </Card>
        )}
        <Card title="Details">
          <Facts
            facts={[
              ["Connector", <ConnectorName {...connector} />],
              target !== null && ["Export target", <Link to={`/targets/${target.id}`}>{target.name}</Link>],
              ...settings,
              ...mappings,
              ["Id", <code>{id}</code>],
              ["Created", <Time at={connection.createdAt} />],
              ["Edited", <Time at={connection.updatedAt} />],
            ]}
          />
        </Card>
      </div>
    </>
  );
}

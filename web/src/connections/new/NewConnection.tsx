import { useLocation, useParams } from "react-router";
import { useApi } from "../../api/hooks";
import { useDenial } from "../../api/session";
import { ConnectorCards } from "../../components/ConnectorCards";
import { NotFound, Pending } from "../../ui/feedback";
import { Page } from "../../ui/layout";
import { ConnectionKindsDocument, type ConnectorKindFragment } from "../connections.gen";
import { Wizard } from "./Wizard";

const groups = [
  { type: "SOURCE", title: "Sources", description: "They bring records into a stream." },
  { type: "SINK", title: "Sinks", description: "They take a stream’s records to another system, or make golden records of them." },
] as const;

const pathOf = ({ type, name }: ConnectorKindFragment) => `${type.toLowerCase()}/${name}`;

export default function NewConnection() {
  const { type, connector } = useParams();
  const { search } = useLocation();
  const denial = useDenial("streams", "CONSULTED");
  const sinkDenial = useDenial("records", "INFORMED");
  const { data, error } = useApi(ConnectionKindsDocument, {});
  if (!data) return <Pending error={error} />;
  if (connector) {
    const kind = data.connectionKinds.find((kind) => pathOf(kind) === `${type}/${connector}`);
    return kind ? <Wizard key={pathOf(kind)} kind={kind} /> : <NotFound what="connector" back="/connections/new" />;
  }
  return (
    <Page
      title="New connection"
      parents={[{ label: "Connections", to: "/connections" }]}
      description="Where do the records come from, or go to?"
    >
      {groups.map(({ type, title, description }) => (
        <section key={type} className="stack tight" aria-label={title}>
          <div>
            <h2>{title}</h2>
            <p className="muted">{description}</p>
          </div>
          <ConnectorCards
            cards={data.connectionKinds
              .filter((kind) => kind.type === type)
              .map((kind) => ({
                ...kind,
                to: pathOf(kind) + search,
                disabledReason: denial ?? (type === "SINK" ? sinkDenial : undefined),
              }))}
          />
        </section>
      ))}
    </Page>
  );
}

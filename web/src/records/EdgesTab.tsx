import { Link } from "react-router";
import { type List, usePaged } from "../api/hooks";
import { DataTable } from "../ui/DataTable";
import { Blank } from "../ui/layout";
import { recordAddress } from "./addresses";
import { IncomingEdgesDocument, type RecordEdgeFragment } from "./records.gen";
import { useRecord } from "./useRecord";

export function EdgesTab() {
  const { id, outgoingEdges } = useRecord();
  const incoming = usePaged(IncomingEdgesDocument, { id }, (result) => result.record?.incomingEdges);
  return (
    <>
      <Edges
        title="Outgoing edges"
        end="to"
        list={{ rows: outgoingEdges }}
        none="It links to no other record. An import makes an edge of a column that holds another record’s key."
      />
      <Edges title="Incoming edges" end="from" list={incoming} none="No other record links to it." />
    </>
  );
}

function Edges({ title, end, list, none }: { title: string; end: "from" | "to"; list: List<RecordEdgeFragment>; none: string }) {
  return (
    <section className="stack tight">
      <h2>{title}</h2>
      <DataTable
        label={title}
        list={list}
        empty={<p className="muted">{none}</p>}
        columns={[
          { header: "Type", width: 240, cell: (edge) => edge.type },
          { header: end === "to" ? "To" : "From", cell: (edge) => <Link to={recordAddress(edge[end])}>{edge[end]}</Link> },
          { header: "Properties", cell: (edge) => edge.properties.map(({ name, value }) => `${name}: ${value}`).join(", ") || <Blank /> },
        ]}
      />
    </section>
  );
}

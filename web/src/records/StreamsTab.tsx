import { Waves } from "lucide-react";
import { Link } from "react-router";
import { useApi, usePaged } from "../api/hooks";
import { useDenial } from "../api/session";
import { explainColumn, openExplanation } from "../components/Explanation";
import { LinkButton } from "../ui/Button";
import { DataTable, dateTimeWidth } from "../ui/DataTable";
import { Badge, Denied, EmptyState, StatusBadge } from "../ui/feedback";
import { formatCount, humanize } from "../ui/format";
import { Blank, Time } from "../ui/layout";
import { ExportStreamsDocument, RecordExportsDocument } from "./records.gen";
import { useRecord } from "./useRecord";

interface Named {
  id: string;
  name: string;
}

export function StreamsTab() {
  const record = useRecord();
  const denial = useDenial("streams", "INFORMED");
  const { data, error } = useApi(RecordExportsDocument, { id: record.id }, { enabled: !denial, poll: 3000 });
  const all = usePaged(ExportStreamsDocument, {}, (result) => result.streams, { enabled: !denial });
  if (denial) return <Denied reason={denial} />;
  const exports = data?.record?.streams;
  const exporting = new Set(exports?.map(({ stream }) => stream.id));
  const others = exports && all.rows?.filter(({ id }) => !exporting.has(id));
  const explain = ({ id, name }: Named) => openExplanation({ stream: id, record: record.id }, name);
  return (
    <>
      <DataTable
        label="Streams that exported it"
        list={{ rows: exports, error }}
        rowKey={({ stream }) => stream.id}
        empty={
          <EmptyState icon={Waves} title="No stream has exported this record" action={<LinkButton to="/streams">Go to streams</LinkButton>}>
            A stream is listed here once it has sent the record, for as long as it is streaming or paused.
          </EmptyState>
        }
        columns={[
          { header: "Stream", cell: ({ stream }) => <Link to={`/streams/${stream.id}`}>{stream.name}</Link> },
          { header: "Status", width: 140, cell: ({ stream }) => <StatusBadge status={stream.status} /> },
          { header: "Sent as", width: 120, cell: ({ changeType }) => (changeType ? humanize(changeType) : <Blank />) },
          {
            header: "Version sent",
            width: 170,
            cell: ({ persistVersion }) => (
              <span className="row">
                {formatCount(persistVersion)}
                {persistVersion >= record.persistVersion ? <Badge tone="success">Current</Badge> : <Badge>Earlier</Badge>}
              </span>
            ),
          },
          { header: "Exported", width: dateTimeWidth, cell: ({ exportedAt }) => <Time at={exportedAt} exact /> },
          explainColumn(({ stream }: { stream: Named }) => explain(stream)),
        ]}
      />
      {Boolean(others?.length) && (
        <section className="stack tight">
          <div>
            <h2>Other export streams</h2>
            <p className="muted">Explain tells why one has not sent this record.</p>
          </div>
          <DataTable
            label="Other export streams"
            list={{ ...all, rows: others }}
            columns={[
              { header: "Stream", cell: (stream) => <Link to={`/streams/${stream.id}`}>{stream.name}</Link> },
              { header: "Status", width: 140, cell: (stream) => <StatusBadge status={stream.status} /> },
              { header: "Description", width: 490, cell: (stream) => stream.description || <Blank /> },
              explainColumn(explain),
            ]}
          />
        </section>
      )}
    </>
  );
}

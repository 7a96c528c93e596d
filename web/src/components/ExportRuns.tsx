import { FileClock } from "lucide-react";
import { usePaged } from "../api/hooks";
import { CopyButton } from "../ui/Button";
import { DataTable, dateTimeWidth } from "../ui/DataTable";
import { EmptyState, StatusBadge } from "../ui/feedback";
import { formatBytes, formatCount } from "../ui/format";
import { Blank, Time } from "../ui/layout";
import { ConnectionRunsDocument, StreamRunsDocument } from "./flow.gen";
import { useSubject } from "./subject";

const queries = { STREAM: StreamRunsDocument, CONNECTION: ConnectionRunsDocument };

export function ExportRuns() {
  const { kind, id } = useSubject<keyof typeof queries>();
  const list = usePaged(queries[kind], { id }, (result) => result.subject?.exportRuns, { poll: 1500 });
  return (
    <DataTable
      label="Export runs"
      list={list}
      empty={
        <EmptyState icon={FileClock} title="No file has been written yet">
          Files are written on the target’s schedule. Run export writes one now.
        </EmptyState>
      }
      columns={[
        { header: "Requested", width: dateTimeWidth, cell: (run) => <Time at={run.requestedAt} exact /> },
        { header: "Trigger", width: 110, cell: (run) => (run.manual ? "Manual" : "Schedule") },
        { header: "State", width: 120, cell: (run) => <StatusBadge status={run.state} /> },
        {
          header: "File",
          cell: ({ error, fileName }) =>
            error ? (
              <span className="danger-text" title={error}>
                {error}
              </span>
            ) : (
              (fileName ?? <Blank />)
            ),
        },
        { header: "Rows", width: 110, align: "end", cell: (run) => (run.rows === null ? <Blank /> : formatCount(run.rows)) },
        { header: "Size", width: 110, align: "end", cell: (run) => (run.bytes === null ? <Blank /> : formatBytes(run.bytes)) },
        {
          header: "Location",
          hideHeader: true,
          width: 52,
          cell: (run) => run.location && <CopyButton text={run.location} label="Copy the location" />,
        },
      ]}
    />
  );
}

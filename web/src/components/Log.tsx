import { ScrollText } from "lucide-react";
import { useState } from "react";
import { usePaged } from "../api/hooks";
import { useDenial } from "../api/session";
import { buttonColumn, DataTable, dateTimeWidth } from "../ui/DataTable";
import { Dialog, openDialog } from "../ui/Dialog";
import { EmptyState, StatusBadge } from "../ui/feedback";
import { SelectField, Switch, TextField } from "../ui/fields";
import { humanize } from "../ui/format";
import { useSearchParam } from "../ui/hooks";
import { CodeBlock, Facts, Time } from "../ui/layout";
import {
  ConnectionLogDocument,
  type LogArea,
  type LogPageFragment,
  type LogSeverity,
  PipelineLogDocument,
  StreamLogDocument,
} from "./flow.gen";
import { RecordLink } from "./RecordLink";
import { useSubject } from "./subject";

type Line = LogPageFragment["nodes"][number];

const queries = { STREAM: StreamLogDocument, CONNECTION: ConnectionLogDocument, PIPELINE: PipelineLogDocument };

const severities: LogSeverity[] = ["INFO", "WARNING", "ERROR"];
const areas: LogArea[] = ["INGESTION", "HEALTH_CHECK", "EXPORT_TARGET"];
const options = (all: string, values: string[]) => [
  { value: "", label: all },
  ...values.map((value) => ({ value, label: humanize(value) })),
];

/** The start of a day in the browser's time zone, some days later. */
export function startOf(day: string, later = 0) {
  const start = new Date(`${day}T00:00`);
  start.setDate(start.getDate() + later);
  return start.getFullYear() > 999 ? start.toISOString() : undefined;
}

export default function Log() {
  const { kind, id } = useSubject<keyof typeof queries>();
  const [severity, setSeverity] = useSearchParam("severity");
  const [area, setArea] = useSearchParam("area");
  const [from, setFrom] = useSearchParam("from");
  const [to, setTo] = useSearchParam("to");
  const [live, setLive] = useState(true);
  const withRecords = !useDenial("records", "INFORMED");
  const only = <T,>(all: T[], chosen: string) => (all.includes(chosen as T) ? [chosen as T] : undefined);
  const where = { severities: only(severities, severity), areas: only(areas, area), from: startOf(from), to: startOf(to, 1) };
  const list = usePaged(queries[kind], { id, where, withRecords }, (result) => result.subject?.log, {
    poll: live && 1500,
    keepPrevious: true,
  });
  const open = (line: Line) => openDialog(() => <Details line={line} />);
  // Lines that keep moving cannot be read, so scrolling to older ones holds the log still.
  const loadMore =
    list.loadMore &&
    (() => {
      setLive(false);
      list.loadMore?.();
    });

  return (
    <div className="stack">
      <div className="row between wrap bottom">
        <div className="row wrap">
          <SelectField label="Severity" options={options("All severities", severities)} value={severity} onChange={setSeverity} />
          <SelectField label="Area" options={options("All areas", areas)} value={area} onChange={setArea} />
          <TextField label="From" type="date" value={from} onChange={setFrom} />
          <TextField label="To" type="date" value={to} onChange={setTo} />
        </div>
        <Switch label="Live" value={live} onChange={setLive} />
      </div>
      <DataTable
        label="Log"
        list={{ ...list, loadMore }}
        onRowClick={open}
        empty={
          <EmptyState icon={ScrollText} title={severity || area || from || to ? "No lines match" : "Nothing is logged yet"}>
            Records that were sent, errors and changes in health are listed here as they happen. A stop clears the log.
          </EmptyState>
        }
        columns={[
          { header: "Time", width: dateTimeWidth, cell: (line) => <Time at={line.at} exact /> },
          { header: "Severity", width: 110, cell: (line) => <StatusBadge status={line.severity} /> },
          { header: "Area", width: 125, cell: (line) => humanize(line.area) },
          { header: "Message", cell: ({ message, record, recordId }) => (record ? message.replace(` ${recordId}`, "") : message) },
          Boolean(list.rows?.some((line) => line.recordId)) && {
            header: "Record",
            width: 300,
            cell: (line) => line.recordId && <RecordLink id={line.recordId} record={line.record} />,
          },
          buttonColumn("Details", 84, open),
        ]}
      />
    </div>
  );
}

function Details({ line }: { line: Line }) {
  return (
    <Dialog title="Log line" size="drawer">
      <CodeBlock text={line.message} />
      <Facts
        facts={[
          ["Time", <Time at={line.at} exact />],
          ["Severity", <StatusBadge status={line.severity} />],
          ["Area", humanize(line.area)],
          line.recordId !== null && ["Record", <RecordLink id={line.recordId} record={line.record} />],
          line.changeType !== null && ["Sent as", humanize(line.changeType)],
          line.persistVersion !== null && ["Version", line.persistVersion],
        ]}
      />
    </Dialog>
  );
}

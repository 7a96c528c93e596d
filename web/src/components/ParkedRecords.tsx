import { CircleCheck, RotateCw, X } from "lucide-react";
import { useState } from "react";
import { mutate } from "../api/client";
import { usePaged } from "../api/hooks";
import { useDenial } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { buttonColumn, DataTable } from "../ui/DataTable";
import { Dialog, openDialog } from "../ui/Dialog";
import { Badge, EmptyState } from "../ui/feedback";
import { humanize, plural } from "../ui/format";
import { CodeBlock, Facts, Time } from "../ui/layout";
import { toast } from "../ui/toast";
import {
  ConnectionParkedDocument,
  DismissFlowRecordsDocument,
  DismissParkedDocument,
  type ParkedPageFragment,
  PipelineParkedDocument,
  RetryFlowRecordsDocument,
  RetryParkedDocument,
  StreamParkedDocument,
} from "./flow.gen";
import { RecordLink } from "./RecordLink";
import { useSubject } from "./subject";

type Parked = ParkedPageFragment["nodes"][number];

const queries = { STREAM: StreamParkedDocument, CONNECTION: ConnectionParkedDocument, PIPELINE: PipelineParkedDocument };

export default function ParkedRecords() {
  const { kind, id, denial } = useSubject<keyof typeof queries>();
  const withRecords = !useDenial("records", "INFORMED");
  const list = usePaged(queries[kind], { id, withRecords }, (result) => result.subject?.parkedRecords, { poll: 2000 });
  const [keys, setKeys] = useState(new Set<string>());
  const selected = list.rows?.filter((row) => keys.has(row.id)).map((row) => row.id) ?? [];
  const chosen = selected.length > 0 ? selected : undefined;

  // Without ids, retry and dismiss concern all parked records.
  async function retry(ids?: string[]) {
    const { count } = await (kind === "STREAM"
      ? mutate(RetryParkedDocument, { id, ids })
      : mutate(RetryFlowRecordsDocument, { kind, id, ids }));
    toast(`Trying ${plural(count, "record")} again.`);
    setKeys(new Set());
  }

  async function dismiss(ids?: string[]) {
    const title = `Dismiss ${ids ? plural(ids.length, "parked record") : "all parked records"}?`;
    const body = "These changes are given up and will not be sent. Later changes to the same records are sent as usual.";
    if (!(await confirm({ title, body, action: "Dismiss", danger: true }))) return;
    const { count } = await (kind === "STREAM"
      ? mutate(DismissParkedDocument, { id, ids })
      : mutate(DismissFlowRecordsDocument, { kind, id, ids }));
    toast(`${plural(count, "record")} dismissed.`);
  }

  const controls = (ids: string[] | undefined, suffix: string, after?: () => void) => (
    <div className="row fixed">
      <Button icon={RotateCw} disabledReason={denial} onPress={() => retry(ids).then(after)}>
        Retry {suffix}
      </Button>
      <Button icon={X} disabledReason={denial} onPress={() => dismiss(ids).then(after)}>
        Dismiss {suffix}
      </Button>
    </div>
  );

  const open = (row: Parked) =>
    openDialog((close) => (
      <Dialog title="Parked record" size="drawer">
        <CodeBlock text={row.reason} />
        <Facts
          facts={[
            ["Record", <RecordLink id={row.recordId} record={row.record} />],
            ["Change", humanize(row.changeType)],
            ["Parked", <Time at={row.parkedAt} exact />],
            row.payload !== null && ["Received", <CodeBlock text={row.payload} />],
          ]}
        />
        {controls([row.id], "", close)}
      </Dialog>
    ));

  return (
    <div className="stack">
      {Boolean(list.rows?.length) && (
        <div className="row between">
          <p className="muted">These could not be delivered. They hold up no other record. Put the cause right, and then retry them.</p>
          {controls(chosen, chosen ? `${chosen.length} selected` : "all")}
        </div>
      )}
      <DataTable
        label="Parked records"
        list={list}
        onRowClick={open}
        selection={{ keys, onChange: setKeys, nameOf: (row) => row.record?.name ?? row.recordId }}
        empty={
          <EmptyState icon={CircleCheck} title="No parked records">
            A record that cannot be delivered waits here with the reason, while all others go on.
          </EmptyState>
        }
        columns={[
          { header: "Record", width: 260, cell: (row) => <RecordLink id={row.recordId} record={row.record} /> },
          { header: "Reason", cell: (row) => row.reason },
          {
            header: "State",
            width: 104,
            cell: (row) =>
              row.retrying ? <Badge tone="info">Retrying</Badge> : row.held ? <Badge>Held</Badge> : <Badge tone="danger">Parked</Badge>,
          },
          { header: "Since", width: 140, cell: (row) => <Time at={row.parkedAt} /> },
          buttonColumn("Details", 84, open),
        ]}
      />
    </div>
  );
}

import { CircleCheck, RotateCw, X } from "lucide-react";
import { useState } from "react";
import { usePaged } from "../api/hooks";
import { useDenial } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { DataTable } from "../ui/DataTable";
import { Dialog, openDialog } from "../ui/Dialog";
import { Badge, EmptyState } from "../ui/feedback";
import { humanize, plural } from "../ui/format";
import { CodeBlock, Facts, Time } from "../ui/layout";
import { toast } from "../ui/toast";
import type { ParkedPageFragment } from "./flow.gen";
import { RecordLink } from "./RecordLink";
import type { SubjectQuery } from "./subject";

type Parked = ParkedPageFragment["nodes"][number];

interface ParkedRecordsProps {
  id: string;
  /** Selects `parkedRecords(first: 100, after: $after) { ...ParkedPage }`, and declares `$withRecords: Boolean!`. */
  query: SubjectQuery<{ parkedRecords: ParkedPageFragment }, { withRecords: boolean; after?: string | null }>;
  denial: string | undefined;
  /** Without ids, these concern all. */
  onRetry: (ids?: string[]) => Promise<{ count: number }>;
  onDismiss: (ids?: string[]) => Promise<{ count: number }>;
}

export function ParkedRecords({ id, query, denial, onRetry, onDismiss }: ParkedRecordsProps) {
  const withRecords = !useDenial("records", "INFORMED");
  const list = usePaged(query, { id, withRecords }, (result) => result.subject?.parkedRecords, { poll: 2000 });
  const [keys, setKeys] = useState(new Set<string>());
  const selected = list.rows?.filter((row) => keys.has(row.id)).map((row) => row.id) ?? [];
  const chosen = selected.length > 0 ? selected : undefined;

  async function retry(ids?: string[]) {
    toast(`Trying ${plural((await onRetry(ids)).count, "record")} again.`);
    setKeys(new Set());
  }

  async function dismiss(ids?: string[]) {
    const title = `Dismiss ${ids ? plural(ids.length, "parked record") : "all parked records"}?`;
    const body = "These changes are given up and will not be sent. Later changes to the same records are sent as usual.";
    if (!(await confirm({ title, body, action: "Dismiss", danger: true }))) return;
    toast(`${plural((await onDismiss(ids)).count, "record")} dismissed.`);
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
      <Dialog title="Parked record" size="drawer" onClose={close}>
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
        rowKey={(row) => row.id}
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
          {
            header: "Details",
            hideHeader: true,
            width: 84,
            cell: (row) => (
              <Button variant="ghost" small onPress={() => open(row)}>
                Details
              </Button>
            ),
          },
        ]}
      />
    </div>
  );
}

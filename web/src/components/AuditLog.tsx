import { History } from "lucide-react";
import { type List, usePaged } from "../api/hooks";
import { buttonColumn, DataTable, dateTimeWidth } from "../ui/DataTable";
import { Dialog, openDialog } from "../ui/Dialog";
import { EmptyState } from "../ui/feedback";
import { humanize } from "../ui/format";
import { Blank, Facts, Time } from "../ui/layout";
import { PlainTable } from "../ui/PlainTable";
import {
  type AuditEntryFragment,
  ConnectionAuditDocument,
  PipelineAuditDocument,
  StreamAuditDocument,
  TargetAuditDocument,
  TermAuditDocument,
} from "./components.gen";
import { useSubject } from "./subject";

const queries = {
  STREAM: StreamAuditDocument,
  CONNECTION: ConnectionAuditDocument,
  PIPELINE: PipelineAuditDocument,
  TARGET: TargetAuditDocument,
  TERM: TermAuditDocument,
};

export default function AuditTab() {
  const { kind, id } = useSubject<keyof typeof queries>();
  return <AuditLog list={usePaged(queries[kind], { id }, (result) => result.subject?.auditLog)} />;
}

/** Takes `usePaged` of `auditLog { ...AuditPage }`. `withResource` adds what changed, for a log of many things. */
export function AuditLog({ list, withResource = false }: { list: List<AuditEntryFragment>; withResource?: boolean }) {
  const open = (entry: AuditEntryFragment) => openDialog(() => <Details entry={entry} />);
  return (
    <DataTable
      label="Audit log"
      list={list}
      onRowClick={open}
      empty={
        <EmptyState icon={History} title="No changes">
          Each change to a definition, a status or an owner is listed here, with who made it.
        </EmptyState>
      }
      columns={[
        { header: "When", width: dateTimeWidth, cell: (entry) => <Time at={entry.at} exact /> },
        { header: "Who", width: 150, cell: (entry) => entry.userName },
        { header: "Action", width: 140, cell: (entry) => humanize(entry.action) },
        withResource && { header: "What", cell: (entry) => `${humanize(entry.kind)} ${entry.resourceName}` },
        { header: "Changed", cell: (entry) => changedParts(entry) || <Blank /> },
        buttonColumn("Details", 90, open),
      ]}
    />
  );
}

interface Difference {
  path: string[];
  before: unknown;
  after: unknown;
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null && !Array.isArray(value);

function differences({ before, after }: Omit<Difference, "path">, path: string[] = []): Difference[] {
  const [old, next] = [before ?? {}, after ?? {}];
  if (JSON.stringify(before ?? null) === JSON.stringify(after ?? null)) return [];
  if (!isObject(old) || !isObject(next) || path.length === 2) return [{ path, before, after }];
  return Object.keys({ ...old, ...next }).flatMap((key) => differences({ before: old[key], after: next[key] }, [...path, key]));
}

/** Of something that was created or deleted, every part would be named. */
function changedParts(entry: AuditEntryFragment) {
  if (!entry.before || !entry.after) return "";
  return [...new Set(differences(entry).map(({ path }) => humanize(path[0] ?? "")))].join(", ");
}

const show = (value: unknown) =>
  value == null ? <Blank /> : <pre>{typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre>;

function Details({ entry }: { entry: AuditEntryFragment }) {
  const changes = differences(entry);
  return (
    <Dialog title={`${humanize(entry.action)}: ${entry.resourceName}`} size="drawer">
      <Facts
        facts={[
          ["When", <Time at={entry.at} exact />],
          ["Who", entry.userName],
          ["What", `${humanize(entry.kind)} ${entry.resourceName}`],
        ]}
      />
      {changes.length > 0 && (
        <PlainTable label="Changes" headers={["Field", "Before", "After"]}>
          {changes.map(({ path, before, after }) => (
            <tr key={path.join(".")}>
              <td>{path.join(".")}</td>
              <td>{show(before)}</td>
              <td>{show(after)}</td>
            </tr>
          ))}
        </PlainTable>
      )}
    </Dialog>
  );
}

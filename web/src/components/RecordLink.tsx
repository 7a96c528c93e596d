import { Link } from "react-router";

/** A golden record by its name and code, or the bare id if it is gone, hidden or no golden record. */
export function RecordLink({ id, record }: { id: string; record?: { name: string | null; originCode: string } | null }) {
  if (!record) return <span className="mono muted">{id}</span>;
  return (
    <>
      <Link to={`/records/${id}`}>{record.name ?? record.originCode}</Link>{" "}
      {record.name !== null && <span className="muted">{record.originCode}</span>}
    </>
  );
}

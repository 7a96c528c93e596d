import { SearchX } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { useApi, usePaged } from "../../api/hooks";
import { explainColumn, openExplanation } from "../../components/Explanation";
import { DataTable } from "../../ui/DataTable";
import { EmptyState } from "../../ui/feedback";
import { SearchField } from "../../ui/fields";
import { plural } from "../../ui/format";
import { useDebounced } from "../../ui/hooks";
import { Null } from "../../ui/layout";
import { MatchCountDocument, MatchesDocument, type MatchesQuery } from "./definition.gen";
import { type Filter, rulesOf } from "./filter";

type Match = MatchesQuery["records"]["nodes"][number];

export const describeCount = (count: number) => `${plural(count, "record")} ${count === 1 ? "matches" : "match"}`;

/** The golden records that a filter selects, with the keys that it tests. With the `stream` that has saved it, each can be explained. */
export function Matches({ filter, stream }: { filter: Filter | null; stream?: string }) {
  const [typed, setTyped] = useState("");
  const variables = { filter, search: useDebounced(typed) || undefined };
  const list = usePaged(MatchesDocument, variables, (result) => result.records, { keepPrevious: true });
  const count = useApi(MatchCountDocument, variables).data?.records.totalCount;
  const keys = [...new Set(rulesOf(filter).map(({ field }) => field))].filter((field) => field.includes("."));
  return (
    <div className="stack">
      <div className="row between">
        <p role="status">
          <span className="strong">{count === undefined ? !list.error && "Counting…" : `${describeCount(count)}.`}</span>{" "}
          <span className="muted">These are the golden records as they are stored, before any action.</span>
        </p>
        <SearchField label="Search these records" value={typed} onChange={setTyped} />
      </div>
      <DataTable
        label="Matching records"
        list={list}
        rowKey={(record) => record.id}
        empty={
          <EmptyState icon={SearchX} title="No records match">
            Check the filter’s values. Records that match it later are sent when they do.
          </EmptyState>
        }
        columns={[
          { header: "Name", cell: (record) => <Link to={`/records/${record.id}`}>{record.name ?? record.originCode}</Link> },
          { header: "Entity type", cell: (record) => record.entityType },
          { header: "Origin code", cell: (record) => record.originCode },
          ...keys.map((header) => ({
            header,
            cell: ({ properties }: Match) => properties.find(({ key }) => key.toLowerCase() === header.toLowerCase())?.value ?? <Null />,
          })),
          stream !== undefined &&
            explainColumn<Match>(({ id, name, originCode }) => openExplanation({ stream, record: id }, name ?? originCode)),
        ]}
      />
    </div>
  );
}

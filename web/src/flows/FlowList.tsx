import { SearchX } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link, useNavigate } from "react-router";
import type { List } from "../api/hooks";
import { statusInBrief } from "../streams/Indicators";
import { type Column, DataTable } from "../ui/DataTable";
import { Badge, EmptyState, StatusBadge } from "../ui/feedback";
import { SearchField } from "../ui/fields";
import { formatCount, formatRate } from "../ui/format";
import { useSearchParam } from "../ui/hooks";
import { Blank, Page } from "../ui/layout";
import { searched } from "../ui/lists";
import type { FlowRowFragment } from "./flows.gen";

interface FlowListProps<Row> {
  title: string;
  description: string;
  list: List<Row>;
  /** Those between the state and the figures. */
  columns: Column<Row>[];
  /** What the search looks at beside the name and the description. */
  textsOf: (row: Row) => string[];
  add: ReactNode;
  empty: ReactNode;
}

/** The page that lists connections or pipelines. */
export function FlowList<Row extends FlowRowFragment>({ title, description, list, columns, textsOf, add, empty }: FlowListProps<Row>) {
  const navigate = useNavigate();
  const [search, setSearch] = useSearchParam("search");
  const { loadMore } = list;
  // The search is done here, so it needs every page.
  useEffect(() => {
    if (search) loadMore?.();
  }, [search, loadMore]);
  const rows = searched(list.rows, search, (row) => [row.name, row.description, ...textsOf(row)]);
  const any = Boolean(list.rows?.length);
  return (
    <Page
      title={title}
      description={description}
      actions={
        any && (
          <>
            <SearchField label={`Search ${title.toLowerCase()}`} value={search} onChange={setSearch} />
            {add}
          </>
        )
      }
    >
      <DataTable<Row>
        label={title}
        list={{ ...list, rows }}
        rowKey={(row) => row.id}
        onRowClick={(row) => void navigate(row.id)}
        empty={
          any ? (
            <EmptyState icon={SearchX} title={`No ${title.toLowerCase()} match`}>
              The search looks at names, descriptions and streams.
            </EmptyState>
          ) : (
            empty
          )
        }
        columns={[
          { header: "Name", cell: (row) => <Link to={row.id}>{row.name}</Link> },
          {
            header: "State",
            width: 130,
            cell: ({ state, lastError, monitoring }) => (
              <span title={lastError?.message}>
                <StatusBadge status={statusInBrief(state, monitoring.indicators)} />
              </span>
            ),
          },
          ...columns,
          {
            header: "Rate",
            width: 84,
            align: "end",
            cell: (row) => (row.active ? formatRate(row.monitoring.publishing.perSecond) : <Blank />),
          },
          { header: "Backlog", width: 100, align: "end", cell: (row) => formatCount(row.monitoring.backlog) },
          {
            header: "Parked",
            width: 84,
            align: "end",
            cell: ({ monitoring: { parked } }) => (parked > 0 ? <Badge tone="danger">{formatCount(parked)}</Badge> : "0"),
          },
        ]}
      />
    </Page>
  );
}

import { statusInBrief } from "../streams/Indicators";
import { Badge, StatusBadge } from "../ui/feedback";
import { formatCount, formatRate } from "../ui/format";
import { Blank } from "../ui/layout";
import { ListPage, type ListPageProps } from "../ui/ListPage";
import type { FlowRowFragment } from "./flows.gen";

interface FlowListProps<Row> extends Omit<ListPageProps<Row>, "search"> {
  /** What the search looks at beside the name and the description. */
  textsOf: (row: Row) => string[];
}

/** The page that lists connections or pipelines. `columns` go between the state and the figures. */
export function FlowList<Row extends FlowRowFragment>({ columns, textsOf, ...page }: FlowListProps<Row>) {
  return (
    <ListPage<Row>
      {...page}
      search={{
        noun: page.title.toLowerCase(),
        looksAt: "names, descriptions and streams",
        textsOf: (row) => [row.name, row.description, ...textsOf(row)],
      }}
      columns={[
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
  );
}

import { SearchX } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link, useNavigate } from "react-router";
import type { List } from "../api/hooks";
import { type Column, DataTable } from "./DataTable";
import { EmptyState } from "./feedback";
import { SearchField } from "./fields";
import { useSearchParam } from "./hooks";
import { Page } from "./layout";
import { searched } from "./lists";

export interface ListPageProps<Row> {
  title: string;
  description: string;
  list: List<Row>;
  /** Those after the name. */
  columns: (Column<Row> | false)[];
  /** What the search calls the rows, the words for what it looks at, and those texts of a row. */
  search: { noun: string; looksAt: string; textsOf: (row: Row) => string[] };
  add: ReactNode;
  empty: ReactNode;
}

/** A list with a search, whose rows each have a page under their id. */
export function ListPage<Row extends { id: string; name: string }>(props: ListPageProps<Row>) {
  const { title, description, list, columns, search, add, empty } = props;
  const navigate = useNavigate();
  const [sought, setSought] = useSearchParam("search");
  const { loadMore } = list;
  // The search is done here, so it needs every page.
  useEffect(() => {
    if (sought) loadMore?.();
  }, [sought, loadMore]);
  const any = Boolean(list.rows?.length);
  const actions = (
    <>
      <SearchField label={`Search ${search.noun}`} value={sought} onChange={setSought} />
      {add}
    </>
  );
  const noMatch = (
    <EmptyState icon={SearchX} title={`No ${search.noun} match`}>
      The search looks at {search.looksAt}.
    </EmptyState>
  );
  return (
    <Page title={title} description={description} actions={any && actions}>
      <DataTable<Row>
        label={title}
        list={{ ...list, rows: searched(list.rows, sought, search.textsOf) }}
        onRowClick={(row) => void navigate(row.id)}
        empty={any ? noMatch : empty}
        columns={[{ header: "Name", cell: (row) => <Link to={row.id}>{row.name}</Link> }, ...columns]}
      />
    </Page>
  );
}

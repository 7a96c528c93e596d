import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type ComponentProps, type ComponentType, memo, type ReactNode, useEffect, useLayoutEffect, useRef } from "react";
import type { List } from "../api/hooks";
import { Button } from "./Button";
import { Pending } from "./feedback";
import { Checkbox } from "./fields";
import { classes } from "./format";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** In pixels. Columns without a width share the rest. */
  width?: number;
  align?: "end";
  /** For a column of controls, whose header only screen readers need. */
  hideHeader?: boolean;
  sort?: { direction: "ascending" | "descending" | undefined; toggle: () => void };
}

export interface Selection<Row> {
  keys: ReadonlySet<string>;
  onChange: (keys: Set<string>) => void;
  /** What the row's checkbox calls it; undefined for a row that cannot be selected. */
  nameOf: (row: Row) => string | undefined;
}

export type RowProps<Row> = ComponentProps<"tr"> & { row: Row };

interface DataTableProps<Row> {
  label: string;
  /** What usePaged returns, or `{ rows, error }`. */
  list: List<Row>;
  columns: (Column<Row> | false)[];
  /** By default it is the row's `id` or, if it has none, its place in the list. */
  rowKey?: (row: Row, index: number) => string;
  /** Shown in place of a table without rows. */
  empty?: ReactNode;
  /** For a click on the row outside its controls. Give the keyboard a link or a button in a cell too. */
  onRowClick?: (row: Row) => void;
  selection?: Selection<Row>;
  /** Renders the `tr`, as for drag and drop. */
  rowComponent?: ComponentType<RowProps<Row>>;
}

/** All rows are as high as this, which styles/table.css must match. Longer text is cut off. */
const rowHeight = 44;
/** The width of a column of dates with times, which is enough for a 12-hour clock. */
export const dateTimeWidth = 232;
const flexibleWidth = 160;
const checkboxWidth = 44;

const idOrIndex = (row: unknown, index: number) => (row as { id?: string }).id ?? String(index);

/** A column with a button in each row. The buttons and the hidden header have the same name. */
export function buttonColumn<Row>(header: string, width: number, onPress: (row: Row) => unknown, disabledReason?: string): Column<Row> {
  const cell = (row: Row) => (
    <Button variant="ghost" small disabledReason={disabledReason} onPress={() => onPress(row)}>
      {header}
    </Button>
  );
  return { header, hideHeader: true, width, cell };
}

/** A table that renders only the rows in view, and reads the next page as its end comes near. */
export function DataTable<Row>(props: DataTableProps<Row>) {
  const { rows, error } = props.list;
  if (!rows) return <Pending error={error} />;
  return (
    <>
      {error && <Pending error={error} />}
      {rows.length === 0 ? <div className="card">{props.empty}</div> : <Rows {...props} rows={rows} />}
    </>
  );
}

function Rows<Row>({ label, list, rows, rowKey = idOrIndex, columns: given, ...shared }: DataTableProps<Row> & { rows: readonly Row[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  // The table ends where the window does, so that the page has one scroll bar.
  useLayoutEffect(() => {
    const element = scroller.current;
    element?.style.setProperty("--top", `${Math.round(element.getBoundingClientRect().top + scrollY)}px`);
  });
  const columns = given.filter((column) => column !== false);
  const { selection } = shared;
  const minWidth = columns.reduce((sum, { width }) => sum + (width ?? flexibleWidth), selection ? checkboxWidth : 0);
  return (
    <div ref={scroller} className="table-scroller" role="region" aria-label={`${label}, scrollable`} tabIndex={0}>
      <table className="table" aria-label={label} aria-rowcount={list.hasMore ? -1 : rows.length + 1} style={{ minWidth }}>
        <thead>
          <tr aria-rowindex={1}>
            {selection && (
              <th style={{ width: checkboxWidth }}>
                <SelectAll selection={selection} keys={rows.flatMap((row, index) => (selection.nameOf(row) ? [rowKey(row, index)] : []))} />
              </th>
            )}
            {columns.map((column, index) => (
              <Header key={index} {...column} />
            ))}
          </tr>
        </thead>
        <Body {...shared} rows={rows} columns={columns} rowKey={rowKey} loadMore={list.loadMore} />
      </table>
    </div>
  );
}

type RowSettings<Row> = Pick<DataTableProps<Row>, "onRowClick" | "selection" | "rowComponent"> & { columns: Column<Row>[] };

function Body<Row>(props: RowSettings<Row> & { rows: readonly Row[]; rowKey: (row: Row, index: number) => string; loadMore?: () => void }) {
  const { rows, rowKey, loadMore, columns, onRowClick, selection, rowComponent } = props;
  const body = useRef<HTMLTableSectionElement>(null);
  // eslint-disable-next-line react-hooks/incompatible-library -- The React Compiler is not used.
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => body.current?.closest<HTMLElement>(".table-scroller") ?? null,
    estimateSize: () => rowHeight,
    overscan: 8,
    useFlushSync: false,
  });
  const items = virtualizer.getVirtualItems();
  const first = items[0]?.index ?? 0;
  const end = first + items.length;
  const nearEnd = items.length > 0 && end > rows.length - 20;
  useEffect(() => {
    if (nearEnd) loadMore?.();
  }, [nearEnd, loadMore]);
  return (
    <tbody ref={body}>
      {first > 0 && <tr aria-hidden style={{ height: first * rowHeight }} />}
      {rows.slice(first, end).map((row, offset) => {
        const id = rowKey(row, first + offset);
        return <TableRow key={id} {...{ id, row, columns, onRowClick, selection, rowComponent }} index={first + offset} />;
      })}
      {end < rows.length && <tr aria-hidden style={{ height: (rows.length - end) * rowHeight }} />}
    </tbody>
  );
}

/** Makes a cell's text its tooltip, if it is cut off. */
function revealCutText({ currentTarget: cell }: { currentTarget: HTMLElement }) {
  cell.title = cell.scrollWidth > cell.clientWidth ? cell.innerText : "";
}

function PlainRow<Row>({ row: _row, ...props }: RowProps<Row>) {
  return <tr {...props} />;
}

function UnmemoizedRow<Row>(props: RowSettings<Row> & { id: string; row: Row; index: number }) {
  const { id, row, index, columns, selection, onRowClick, rowComponent: RowComponent = PlainRow } = props;
  const name = selection?.nameOf(row);
  const selected = selection?.keys.has(id) ?? false;
  return (
    <RowComponent
      row={row}
      aria-rowindex={index + 2}
      className={classes(onRowClick && "clickable", selected && "selected")}
      onClick={({ target, currentTarget }) => {
        // React also passes on clicks in a row's menus and dialogs, which lie elsewhere in the page.
        const onRow =
          currentTarget.contains(target as Node) && !(target as Element).closest("a, button, input, select, label, .select-cell");
        if (onRow && !getSelection()?.toString()) onRowClick?.(row);
      }}
    >
      {selection && (
        <td className="select-cell">
          {name && (
            <Checkbox
              label={`Select ${name}`}
              hideLabel
              value={selected}
              onChange={(on) => selection.onChange(new Set(on ? [...selection.keys, id] : [...selection.keys].filter((key) => key !== id)))}
            />
          )}
        </td>
      )}
      {columns.map(({ cell, align, hideHeader }, column) => (
        <td key={column} className={classes(align, hideHeader && "controls")} onPointerEnter={revealCutText}>
          {cell(row)}
        </td>
      ))}
    </RowComponent>
  );
}

/** Scrolling renders only the rows that come into view. */
const TableRow = memo(UnmemoizedRow) as typeof UnmemoizedRow;

function Header({ header, width, align, hideHeader, sort }: Omit<Column<unknown>, "cell">) {
  return (
    <th scope="col" className={align} style={{ width }} aria-sort={sort?.direction}>
      {sort ? (
        <button type="button" className="sort" onClick={sort.toggle}>
          {header}
          {sort.direction && (sort.direction === "ascending" ? <ArrowUp /> : <ArrowDown />)}
        </button>
      ) : (
        <span className={hideHeader ? "visually-hidden" : undefined} title={header}>
          {header}
        </span>
      )}
    </th>
  );
}

function SelectAll<Row>({ selection, keys }: { selection: Selection<Row>; keys: string[] }) {
  const count = keys.filter((key) => selection.keys.has(key)).length;
  return (
    <Checkbox
      label="Select all"
      hideLabel
      disabled={keys.length === 0}
      value={count > 0 && count === keys.length}
      indeterminate={count > 0 && count < keys.length}
      onChange={(on) => selection.onChange(new Set(on ? keys : []))}
    />
  );
}

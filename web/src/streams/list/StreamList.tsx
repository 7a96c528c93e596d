import { ChevronDown, FolderInput, FolderOpen, FolderPlus, ListEnd, Play, Plus, SearchX, Square, Waves } from "lucide-react";
import { useMemo, useState } from "react";
import { useNavigate, useParams } from "react-router";
import { useApi } from "../../api/hooks";
import { useDenial } from "../../api/session";
import { Button } from "../../ui/Button";
import { type Column, DataTable } from "../../ui/DataTable";
import { openDialog } from "../../ui/Dialog";
import { EmptyState, NotFound } from "../../ui/feedback";
import { SearchField, SelectField } from "../../ui/fields";
import { formatCount, humanize } from "../../ui/format";
import { useDebounced, useSearchParam } from "../../ui/hooks";
import { Page, Time } from "../../ui/layout";
import { Menu, MenuItem, MenuSeparator } from "../../ui/Menu";
import { CreateDialog } from "../dialogs";
import { typeNames } from "../Indicators";
import { startAll, stopAll } from "./bulk";
import { SelectedStreams } from "./dragging";
import { Breadcrumb, FolderDialog, MoveDialog } from "./folders";
import { GettingStarted } from "./GettingStarted";
import { FoldersDocument, type StreamRowFragment, type StreamSort, type StreamStatus, type StreamType } from "./list.gen";
import { addressOf, CountCell, DestinationCell, ListRow, NameCell, RowMenu, StatusCell } from "./rows";
import { isStream, type Row, useRows } from "./useRows";

const statuses: StreamStatus[] = ["NEW", "STREAMING", "PAUSED", "STOPPED"];
const types: StreamType[] = ["EXPORT", "APPEND", "CHANGE"];
const sorts: StreamSort[] = ["NAME", "STATUS", "UPDATED_AT"];

const shownOptions = [
  { value: "", label: "All streams" },
  ...statuses.map((status) => ({ value: status, label: humanize(status) })),
  ...types.map((type) => ({ value: type, label: `${typeNames[type]}s` })),
];

export default function StreamList() {
  const { folder } = useParams();
  return <Listing key={folder} folderId={folder} />;
}

function Listing({ folderId }: { folderId?: string }) {
  const navigate = useNavigate();
  const [search, setSearch] = useSearchParam("search");
  const [shown, setShown] = useSearchParam("show");
  const [order, setOrder] = useSearchParam("sort");
  const [keys, setKeys] = useState(new Set<string>());
  const createDenial = useDenial("streams", "CONSULTED");

  const folders = useApi(FoldersDocument, {}).data?.folders;
  const folder = folders?.find(({ id }) => id === folderId);
  const only = <T,>(all: T[]) => (all.includes(shown as T) ? [shown as T] : undefined);
  const where = { folder: folderId, search: useDebounced(search, 150) || undefined, statuses: only(statuses), types: only(types) };
  const descending = order.startsWith("-");
  const sort = sorts.find((name) => order.endsWith(name)) ?? "NAME";
  const list = useRows(where, sort, descending, folders);
  const selected = useMemo(() => list.rows?.filter(isStream).filter(({ id }) => keys.has(id)) ?? [], [list.rows, keys]);
  if (folderId && folders && !folder) return <NotFound what="folder" back="/streams" />;

  const narrowed = Boolean(where.search ?? shown);
  const isNewServer = !folderId && !narrowed && !search && folders?.length === 0 && list.firstPage?.streamList?.nodes.length === 0;
  const create = () => openDialog(() => <CreateDialog folder={folder?.name ?? ""} />);
  const sortBy = (name: StreamSort): Column<Row>["sort"] => ({
    direction: sort === name ? (descending ? "descending" : "ascending") : undefined,
    toggle: () => setOrder(sort === name && !descending ? `-${name}` : name),
  });

  return (
    <Page
      title="Streams"
      actions={
        <div className="split-button">
          <Button variant="primary" icon={Plus} disabledReason={createDenial} onPress={create}>
            Create stream
          </Button>
          <Menu trigger={<Button variant="primary" icon={ChevronDown} aria-label="Create" />}>
            <MenuItem icon={Waves} description="Sends golden records to another system." disabledReason={createDenial} onAction={create}>
              New export stream
            </MenuItem>
            <MenuItem
              icon={ListEnd}
              description="An append or change stream, for connections and pipelines."
              disabledReason={createDenial}
              to={`/streams/new${folder ? `?folder=${encodeURIComponent(folder.name)}` : ""}`}
            >
              New data stream
            </MenuItem>
            <MenuSeparator />
            <MenuItem icon={FolderPlus} disabledReason={createDenial} onAction={() => openDialog(() => <FolderDialog />)}>
              Add folder
            </MenuItem>
          </Menu>
        </div>
      }
    >
      {!isNewServer && (
        <div className="row between wrap">
          <Breadcrumb folder={folder} />
          <div className="row wrap">
            <SearchField label={folder ? "Search this folder" : "Search streams"} value={search} onChange={setSearch} />
            <SelectField label="Show" hideLabel options={shownOptions} value={shown} onChange={setShown} />
            <BulkControls selected={selected} />
          </div>
        </div>
      )}
      <SelectedStreams value={selected}>
        <DataTable
          label="Streams"
          list={list}
          rowComponent={ListRow}
          onRowClick={(row) => void navigate(addressOf(row))}
          selection={{ keys, onChange: setKeys, nameOf: (row) => (isStream(row) ? row.name : undefined) }}
          empty={
            narrowed ? (
              <EmptyState icon={SearchX} title="No streams match">
                The search looks at names and descriptions.
              </EmptyState>
            ) : folderId ? (
              <EmptyState icon={FolderOpen} title="This folder is empty">
                Drag a stream onto the folder in the root list, or create one here.
              </EmptyState>
            ) : (
              <GettingStarted onCreate={create} />
            )
          }
          columns={[
            { header: "Name", sort: sortBy("NAME"), cell: (row) => <NameCell row={row} withFolder={narrowed && !folderId} /> },
            { header: "Status", width: 216, sort: sortBy("STATUS"), cell: (row) => isStream(row) && <StatusCell stream={row} /> },
            { header: "Sends to", width: 210, cell: (row) => isStream(row) && <DestinationCell stream={row} /> },
            { header: "Sent", width: 104, align: "end", cell: (row) => isStream(row) && <CountCell stream={row} figure="exported" /> },
            { header: "Backlog", width: 96, align: "end", cell: (row) => isStream(row) && <CountCell stream={row} figure="backlog" /> },
            {
              header: "Edited",
              width: 132,
              sort: sortBy("UPDATED_AT"),
              cell: (row) =>
                isStream(row) && (
                  <span className="muted">
                    <Time at={row.updatedAt} />
                  </span>
                ),
            },
            { header: "Actions", hideHeader: true, width: 46, cell: (row) => <RowMenu row={row} /> },
          ]}
        />
      </SelectedStreams>
    </Page>
  );
}

function BulkControls({ selected }: { selected: StreamRowFragment[] }) {
  const denial = useDenial("streams", "CONSULTED") ?? (selected.length === 0 && "Select one or more streams first.");
  const exports = selected.filter(({ type }) => type === "EXPORT");
  const controlDenial = denial || (exports.length === 0 && "Append and change streams are always streaming.");
  return (
    <div className="row" role="group" aria-label="Selected streams">
      <span className="muted numeric" role="status">
        {selected.length > 0 && `${formatCount(selected.length)} selected`}
      </span>
      <Button icon={Play} disabledReason={controlDenial} onPress={() => startAll(exports)}>
        Start
      </Button>
      <Button icon={Square} disabledReason={controlDenial} onPress={() => stopAll(exports)}>
        Stop
      </Button>
      <Button icon={FolderInput} disabledReason={denial} onPress={() => openDialog(() => <MoveDialog streams={selected} />)}>
        Move
      </Button>
    </div>
  );
}

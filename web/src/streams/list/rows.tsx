import { ArrowLeftRight, Folder, FolderInput, ListEnd, Pencil, Trash2, Users, Waves } from "lucide-react";
import { createContext, use, useEffect, useRef, useState } from "react";
import { mergeProps } from "react-aria";
import { Link } from "react-router";
import { useLatest } from "../../api/live";
import { denialOf } from "../../api/session";
import type { RowProps } from "../../ui/DataTable";
import { openDialog } from "../../ui/Dialog";
import { Badge } from "../../ui/feedback";
import { formatCount, plural } from "../../ui/format";
import { Menu, MenuItem, MenuSeparator } from "../../ui/Menu";
import { controlsOf } from "../controls";
import { Indicator, RunStatus, typeNames } from "../Indicators";
import { StreamMenuItems } from "../StreamMenuItems";
import styles from "../streams.module.css";
import { DraggableRow, DragHandle, useFolderDrop } from "./dragging";
import { deleteFolder, FolderDialog, FolderOwners, MoveDialog } from "./folders";
import { type FolderRowFragment, RowFiguresDocument, type RowFiguresSubscription, type StreamRowFragment } from "./list.gen";
import { isStream, type Row } from "./useRows";

export const addressOf = (row: Row) => (isStream(row) ? `/streams/${row.id}` : `/streams/folders/${row.id}`);

const LiveFigures = createContext<RowFiguresSubscription["streamMonitoring"] | undefined>(undefined);

export function ListRow({ row, ...props }: RowProps<Row>) {
  return isStream(row) ? <StreamRow row={row} {...props} /> : <FolderRow row={row} {...props} />;
}

/** Only rows that stay in view subscribe to their figures, so the server's work does not grow with the list. */
function StreamRow(props: RowProps<StreamRowFragment>) {
  const [settled, setSettled] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), 400);
    return () => clearTimeout(timer);
  }, []);
  const live = useLatest(RowFiguresDocument, { id: props.row.id }, { enabled: settled && props.row.status !== "NEW" });
  return (
    <LiveFigures value={live?.streamMonitoring}>
      <DraggableRow {...props} />
    </LiveFigures>
  );
}

function FolderRow({ row, ...props }: RowProps<FolderRowFragment>) {
  const ref = useRef<HTMLTableRowElement>(null);
  return <tr ref={ref} tabIndex={-1} {...mergeProps(props, useFolderDrop(ref, row.name))} />;
}

const typeIcons = { EXPORT: Waves, APPEND: ListEnd, CHANGE: ArrowLeftRight };

export function NameCell({ row, withFolder }: { row: Row; withFolder: boolean }) {
  const Icon = isStream(row) ? typeIcons[row.type] : Folder;
  const note = isStream(row) ? (withFolder && row.folder ? `in ${row.folder.name}` : row.description) : plural(row.streamCount, "stream");
  return (
    <div className={styles.name}>
      {isStream(row) && <DragHandle name={row.name} />}
      <Icon className={isStream(row) ? "muted" : styles.folderIcon} />
      <div className={styles.nameLines}>
        <Link to={addressOf(row)} className="truncate" title={row.name} draggable={false}>
          {row.name}
        </Link>
        <span className="muted truncate" title={note}>
          {note}
        </span>
      </div>
    </div>
  );
}

export function StatusCell({ stream }: { stream: StreamRowFragment }) {
  const live = use(LiveFigures);
  const { indicators } = live ?? stream;
  const parked = live?.parked ?? stream.failed;
  const load = stream.status === "STREAMING" ? live?.load : null;
  return (
    <div className="row" title={stream.statusReason ?? undefined}>
      <RunStatus status={stream.status} indicators={indicators} />
      {stream.statusReason !== null || indicators.includes("NOT_EXPORTING") ? (
        <Indicator indicator="NOT_EXPORTING" reason={stream.statusReason ?? live?.notExportingReason} />
      ) : parked > 0 ? (
        <Badge tone="danger">{formatCount(parked)} parked</Badge>
      ) : indicators.includes("INCOMPLETE") ? (
        <Indicator indicator="INCOMPLETE" />
      ) : (
        load && load.done > 0 && <Badge tone="info">Loading {Math.floor((100 * load.done) / load.total)}%</Badge>
      )}
    </div>
  );
}

export function DestinationCell({ stream }: { stream: StreamRowFragment }) {
  if (!stream.export) return <span className="muted">{stream.type === "EXPORT" ? "No export target" : typeNames[stream.type]}</span>;
  return (
    <>
      {stream.export.target.name} <span className="muted">/ {stream.export.name}</span>
    </>
  );
}

export function CountCell({ stream, figure }: { stream: StreamRowFragment; figure: "backlog" | "exported" }) {
  const live = use(LiveFigures);
  const count = (figure === "backlog" ? live?.backlog : live?.publishing.count) ?? stream[figure];
  return <span className={count === 0 ? "muted" : undefined}>{formatCount(count)}</span>;
}

export function RowMenu({ row }: { row: Row }) {
  const denial = denialOf(row.canChange);
  return (
    <Menu label={`Actions for ${row.name}`}>
      {isStream(row) ? (
        <>
          {row.type === "EXPORT" && (
            <>
              {controlsOf(row)
                .filter(({ disabledReason }) => denial ?? !disabledReason)
                .map(({ label, icon, run }) => (
                  <MenuItem key={label} icon={icon} disabledReason={denial} onAction={run}>
                    {label}
                  </MenuItem>
                ))}
              <MenuSeparator />
            </>
          )}
          <MenuItem icon={FolderInput} disabledReason={denial} onAction={() => openDialog(() => <MoveDialog streams={[row]} />)}>
            Move to folder
          </MenuItem>
          <StreamMenuItems stream={row} />
        </>
      ) : (
        <>
          <MenuItem icon={Pencil} disabledReason={denial} onAction={() => openDialog(() => <FolderDialog folder={row} />)}>
            Rename
          </MenuItem>
          <MenuItem icon={Users} onAction={() => openDialog(() => <FolderOwners id={row.id} />)}>
            Owners
          </MenuItem>
          <MenuItem icon={Trash2} danger disabledReason={denial} onAction={() => deleteFolder(row)}>
            Delete
          </MenuItem>
        </>
      )}
    </Menu>
  );
}

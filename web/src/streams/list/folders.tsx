import { ChevronRight, Folder, House } from "lucide-react";
import { useRef, useState } from "react";
import { Link } from "react-router";
import { mutate } from "../../api/client";
import { useApi } from "../../api/hooks";
import { refuse } from "../../api/operation";
import { denialOf } from "../../api/session";
import { FolderField } from "../../components/FolderField";
import { Owners } from "../../components/Owners";
import { confirm } from "../../ui/confirm";
import { Dialog } from "../../ui/Dialog";
import { TextField } from "../../ui/fields";
import { plural } from "../../ui/format";
import { FormDialog } from "../../ui/FormDialog";
import styles from "../streams.module.css";
import { moveAll, type Named } from "./bulk";
import { useFolderDrop } from "./dragging";
import { CreateFolderDocument, DeleteFolderDocument, type FolderRowFragment, FoldersDocument, RenameFolderDocument } from "./list.gen";

export function Breadcrumb({ folder }: { folder?: Named }) {
  return (
    <nav className={styles.breadcrumb} aria-label="Folder">
      {folder ? (
        <>
          <RootLink />
          <ChevronRight className="muted" />
          <span aria-current="page">
            <Folder className={styles.folderIcon} />
            <span className="truncate">{folder.name}</span>
          </span>
        </>
      ) : (
        <span aria-current="page">
          <House className="muted" /> Root
        </span>
      )}
    </nav>
  );
}

function RootLink() {
  const ref = useRef<HTMLAnchorElement>(null);
  return (
    <Link ref={ref} to="/streams" {...useFolderDrop(ref, "")}>
      <House /> Root
    </Link>
  );
}

/** Renames a folder, or without one adds a folder. */
export function FolderDialog({ folder }: { folder?: Named }) {
  const [name, setName] = useState(folder?.name ?? "");

  async function save() {
    refuse({ name: !name && "Enter a name." });
    await (folder ? mutate(RenameFolderDocument, { id: folder.id, name }) : mutate(CreateFolderDocument, { name }));
  }

  return (
    <FormDialog title={folder ? "Rename folder" : "Add folder"} action="Save" onSubmit={save}>
      <TextField label="Folder name" name="name" autoFocus value={name} onChange={setName} />
    </FormDialog>
  );
}

export function MoveDialog({ streams }: { streams: Named[] }) {
  const [folder, setFolder] = useState("");
  return (
    <FormDialog title={`Move ${plural(streams.length, "stream")}`} action="Move" onSubmit={() => moveAll(streams, folder)}>
      <FolderField autoFocus value={folder} onChange={setFolder} />
    </FormDialog>
  );
}

export function FolderOwners({ id }: { id: string }) {
  const folder = useApi(FoldersDocument, {}).data?.folders.find((folder) => folder.id === id);
  return (
    folder && (
      <Dialog title={`Owners of ${folder.name}`} size="drawer">
        <Owners kind="FOLDER" id={id} owners={folder.owners} denial={denialOf(folder.canChange)} />
      </Dialog>
    )
  );
}

export async function deleteFolder({ id, name, streamCount }: FolderRowFragment) {
  const body = streamCount === 0 ? "The folder is empty." : `No stream is deleted: ${plural(streamCount, "stream")} will move to Root.`;
  if (await confirm({ title: `Delete the folder ${name}?`, body, action: "Delete", danger: true }))
    await mutate(DeleteFolderDocument, { id });
}

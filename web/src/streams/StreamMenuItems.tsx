import { Copy, Eraser, Pencil, Trash2 } from "lucide-react";
import { mutate } from "../api/client";
import { denialOf, useDenial, useFeature } from "../api/session";
import { confirmLoss } from "../components/confirmLoss";
import { confirm } from "../ui/confirm";
import { openDialog } from "../ui/Dialog";
import { MenuItem } from "../ui/Menu";
import { toast } from "../ui/toast";
import { CloneDialog, DeleteDialog, type Deletable, DuplicateDialog, EditDialog } from "./dialogs";
import { ClearStreamDocument } from "./stream.gen";

/** What both the list's menu and the stream's own offer. */
export function StreamMenuItems({ stream }: { stream: Deletable }) {
  const denial = denialOf(stream.canChange);
  const createDenial = useDenial("streams", "CONSULTED");
  const mayDuplicate = useFeature("duplicate-actions");
  const opens = (Component: typeof DeleteDialog) => () => openDialog(() => <Component stream={stream} />);

  async function clear() {
    const body =
      "All of its records are dropped for good, also those that have not been read yet. Attached pipelines and connections keep their rows, and go on with new records.";
    if (!(await confirm({ title: `Clear ${stream.name}?`, body, action: "Clear", danger: true }))) return;
    if (!(await confirmLoss("Clear", (confirm) => mutate(ClearStreamDocument, { id: stream.id, confirm })))) return;
    toast(`${stream.name} is empty now.`);
  }

  return (
    <>
      {stream.type === "EXPORT" ? (
        <MenuItem
          icon={Copy}
          disabledReason={createDenial ?? (!mayDuplicate && "Turn on Duplicate Actions under Administration, Feature flags.")}
          onAction={opens(DuplicateDialog)}
        >
          Duplicate
        </MenuItem>
      ) : (
        <>
          <MenuItem icon={Pencil} disabledReason={denial} onAction={opens(EditDialog)}>
            Edit
          </MenuItem>
          <MenuItem icon={Copy} disabledReason={createDenial} onAction={opens(CloneDialog)}>
            Clone
          </MenuItem>
          <MenuItem icon={Eraser} disabledReason={denial} onAction={clear}>
            Clear
          </MenuItem>
        </>
      )}
      <MenuItem icon={Trash2} danger disabledReason={denial} onAction={opens(DeleteDialog)}>
        Delete
      </MenuItem>
    </>
  );
}

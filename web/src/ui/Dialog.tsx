import { X } from "lucide-react";
import { createContext, type ReactNode, use, useEffect } from "react";
import { Dialog as AriaDialog, Heading, Modal, ModalOverlay } from "react-aria-components";
import { useLocation } from "react-router";
import { Store, useStore } from "../api/store";
import { Button } from "./Button";
import { classes } from "./format";

export interface DialogProps {
  title: string;
  /** It can be left out if openDialog opens the dialog. */
  onClose?: () => void;
  /** A drawer slides in from the side, for the details of a row. */
  size?: "normal" | "wide" | "drawer";
  role?: "dialog" | "alertdialog";
  children: ReactNode;
}

const CloseContext = createContext<() => void>(() => undefined);

/** Returns the function that closes the dialog: `own` if it is given, or else that of openDialog. */
export function useClose(own?: () => void) {
  const close = use(CloseContext);
  return own ?? close;
}

/** It is open while it is rendered. */
export function Dialog({ title, onClose, size = "normal", role, children }: DialogProps) {
  const close = useClose(onClose);
  return (
    <ModalOverlay className={classes("overlay", size)} isOpen isDismissable={size === "drawer"} onOpenChange={close}>
      <Modal className="modal">
        <AriaDialog className="dialog" role={role}>
          <div className="row between">
            <Heading slot="title">{title}</Heading>
            <Button variant="ghost" small icon={X} aria-label="Close" onPress={close} />
          </div>
          {children}
        </AriaDialog>
      </Modal>
    </ModalOverlay>
  );
}

const opened = new Store<{ id: number; content: ReactNode; close: () => void }[]>([]);
let lastId = 0;

/** Shows a dialog from an event handler: `openDialog(() => <RenameDialog />)`. It returns `close`. */
export function openDialog(render: (close: () => void) => ReactNode, onClosed?: () => void) {
  const id = ++lastId;
  const close = () => {
    opened.set(opened.get().filter((dialog) => dialog.id !== id));
    onClosed?.();
  };
  opened.set([...opened.get(), { id, content: render(close), close }]);
  return close;
}

/** Renders what openDialog has opened, until the page is left. */
export function Dialogs() {
  const { pathname } = useLocation();
  useEffect(
    () => () => {
      for (const dialog of opened.get()) dialog.close();
    },
    [pathname],
  );
  return useStore(opened).map(({ id, content, close }) => (
    <CloseContext key={id} value={close}>
      {content}
    </CloseContext>
  ));
}

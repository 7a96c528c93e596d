import type { ReactNode } from "react";
import { Button } from "./Button";
import { Dialog, type DialogProps, openDialog } from "./Dialog";

interface Question {
  title: string;
  /** What will happen. */
  body: ReactNode;
  /** The button that goes ahead, named after what it does. */
  action: string;
  cancel?: string;
  danger?: boolean;
  size?: "wide";
  /** Withdraws the question, which counts as a no. */
  signal?: AbortSignal;
}

/** Asks before going ahead, and tells whether the user agreed. */
export function confirm({ title, body, action, cancel = "Cancel", danger, size, signal }: Question) {
  return new Promise<boolean>((resolve) => {
    const withdraw = openDialog(
      (close) => (
        <Dialog title={title} size={size} role="alertdialog">
          <div className="stack tight">{body}</div>
          <div className="dialog-actions">
            <Button autoFocus={danger} onPress={close}>
              {cancel}
            </Button>
            <Button
              variant={danger ? "danger" : "primary"}
              autoFocus={!danger}
              onPress={() => {
                resolve(true);
                close();
              }}
            >
              {action}
            </Button>
          </div>
        </Dialog>
      ),
      () => resolve(false),
    );
    signal?.addEventListener("abort", withdraw);
  });
}

/** Shows something that needs reading, until the user closes it. */
export function inform(body: ReactNode, dialog: Omit<DialogProps, "children">) {
  openDialog((close) => (
    <Dialog {...dialog}>
      {body}
      <div className="dialog-actions">
        <Button variant="primary" autoFocus onPress={close}>
          OK
        </Button>
      </div>
    </Dialog>
  ));
}

import { Button } from "./Button";
import { Dialog, type DialogProps, useClose } from "./Dialog";
import { Form, SubmitButton } from "./Form";

interface FormDialogProps extends DialogProps {
  /** The name of the button that submits. */
  action: string;
  danger?: boolean;
  /** The dialog closes once this has worked, and otherwise shows why not. */
  onSubmit: () => unknown;
}

export function FormDialog({ action, danger, onSubmit, children, ...dialog }: FormDialogProps) {
  const close = useClose(dialog.onClose);
  async function submit() {
    await onSubmit();
    close();
  }
  return (
    <Dialog {...dialog}>
      <Form onSubmit={submit}>
        {children}
        <div className="dialog-actions">
          <Button onPress={close}>Cancel</Button>
          <SubmitButton variant={danger ? "danger" : "primary"}>{action}</SubmitButton>
        </div>
      </Form>
    </Dialog>
  );
}

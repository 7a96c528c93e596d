import type { ReactNode } from "react";
import { Button } from "../ui/Button";
import { Badge } from "../ui/feedback";
import { SubmitButton } from "../ui/Form";
import { sentence } from "../ui/format";
import styles from "./components.module.css";

interface SaveBarProps {
  draft: { dirty: boolean; reset: () => void };
  denial: string | undefined;
  /** Whether saving now would send everything again. */
  reprocesses?: boolean;
  action?: string;
  /** What the form is for. A denial is shown in its place. */
  children: ReactNode;
}

/** The top of a long form, which stays in view. */
export function SaveBar({ draft, denial, reprocesses, action = "Save", children }: SaveBarProps) {
  return (
    <div className={styles.saveBar}>
      {denial && <Badge>Read only</Badge>}
      <p className="muted grow">{denial ? sentence(denial) : children}</p>
      {draft.dirty && (
        <>
          <Badge tone="warning">{reprocesses ? "Saving will update the target" : "Not saved"}</Badge>
          <Button onPress={draft.reset}>Discard</Button>
        </>
      )}
      <SubmitButton disabledReason={denial ?? (!draft.dirty && "Nothing has changed.")}>{action}</SubmitButton>
    </div>
  );
}

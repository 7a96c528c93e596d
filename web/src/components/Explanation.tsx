import { CircleCheck, CircleMinus, CircleX } from "lucide-react";
import type { ReactNode } from "react";
import { useApi } from "../api/hooks";
import { buttonColumn } from "../ui/DataTable";
import { Dialog, openDialog } from "../ui/Dialog";
import { Alert, Pending, type Tone } from "../ui/feedback";
import { humanize, sentence } from "../ui/format";
import { Facts, Null } from "../ui/layout";
import { type DeliveryState, ExplainDocument, type ExplainQuery } from "./explanation.gen";
import styles from "./explanation.module.css";
import { ValueChanges } from "./ValueChanges";

type Explained = ExplainQuery["explain"];

/** A stream's id or name, and a record's Id or code. */
interface Subject {
  stream: string;
  record: string;
}

const tones: Record<DeliveryState, Tone> = { DELIVERED: "success", QUEUED: "info", PARKED: "danger", NOT_SENT: "neutral" };
const groupNames: Partial<Record<string, string>> = { all: "All of these", any: "Any of these" };

/** Opens an Explanation in a drawer. `name` is what the user knows the record, or the stream, by. */
export function openExplanation(subject: Subject, name: string) {
  openDialog(() => (
    <Dialog title={`Explain ${name}`} size="drawer">
      <Explanation {...subject} />
    </Dialog>
  ));
}

/** A table's column of buttons that each explain their row. */
export const explainColumn = <Row,>(onExplain: (row: Row) => void) => buttonColumn("Explain", 86, onExplain);

/** What an export stream makes of a record, from the filter to the delivery. */
export function Explanation(subject: Subject) {
  const { data, error } = useApi(ExplainDocument, subject, { poll: 3000 });
  if (!data) return <Pending error={error} />;
  const { matches, rules, actions, row, delivery, deliveryDetail, withheld } = data.explain;
  const absent = withheld ? <i className="muted">hidden</i> : <Null />;
  return (
    <div className="stack">
      <Alert tone={tones[delivery]} title={humanize(delivery)}>
        {sentence(deliveryDetail)}
      </Alert>
      {withheld && <p className="muted">Values are hidden, because you may not read records.</p>}
      <Stage
        title="Filter"
        summary={
          rules.length === 0 ? "There is none, so every record passes." : matches ? "The record passes." : "The record does not pass."
        }
      >
        {rules.map((rule, index) => (
          <Rule key={index} {...rule} absent={absent} />
        ))}
      </Stage>
      {actions.length > 0 && (
        <Stage title="Actions" summary="In the order in which they ran.">
          {actions.map((action, index) => (
            <Action key={index} {...action} absent={absent} />
          ))}
        </Stage>
      )}
      {row.length > 0 && (
        <Stage title="Row" summary="Exactly as it is sent.">
          <li>
            <Facts facts={row.map(({ name, value }) => [name, value ?? absent])} />
          </li>
        </Stage>
      )}
    </div>
  );
}

function Stage({ title, summary, children }: { title: string; summary: string; children: ReactNode }) {
  return (
    <section className={styles.stage} aria-label={title}>
      <div className="row">
        <h3>{title}</h3>
        <p className="muted">{summary}</p>
      </div>
      <ul>{children}</ul>
    </section>
  );
}

const marks = {
  passed: [CircleCheck, "success"],
  failed: [CircleX, "danger"],
  skipped: [CircleMinus, "neutral"],
} as const;

function Mark({ verdict }: { verdict: keyof typeof marks }) {
  const [Icon, tone] = marks[verdict];
  return <Icon className={styles.mark} data-tone={tone} role="img" aria-label={humanize(verdict)} />;
}

function Rule({ depth, description, field, value, passed, absent }: Explained["rules"][number] & { absent: ReactNode }) {
  return (
    <li className={styles.step} style={{ marginLeft: depth * 24 }}>
      <Mark verdict={passed ? "passed" : "failed"} />
      <span>{field === null ? (groupNames[description] ?? description) : description}</span>
      {field !== null && (
        <span className={styles.seen}>
          <span className="muted">It is</span> {value ?? absent}
        </span>
      )}
    </li>
  );
}

function Action({ type, field, ran, changes, error, absent }: Explained["actions"][number] & { absent: ReactNode }) {
  const note = !ran ? "Its condition does not hold." : changes.length === 0 && "It changed nothing.";
  return (
    <li className={styles.step}>
      <Mark verdict={error ? "failed" : ran ? "passed" : "skipped"} />
      <div className="stack tight">
        <p>
          {humanize(type)} <strong>{field}</strong>
        </p>
        {error ? (
          <p className="danger-text">{sentence(error)}</p>
        ) : note ? (
          <p className="muted">{note}</p>
        ) : (
          <ValueChanges changes={changes} absent={absent} />
        )}
      </div>
    </li>
  );
}

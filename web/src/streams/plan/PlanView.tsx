import { LoaderCircle } from "lucide-react";
import { type ReactNode, Suspense, use, useState } from "react";
import { ValueChanges } from "../../components/ValueChanges";
import { Alert, Badge, type Tone } from "../../ui/feedback";
import { Checkbox } from "../../ui/fields";
import { formatCount, plural, sentence } from "../../ui/format";
import { Disclosure, Facts, Names, Null, Stat } from "../../ui/layout";
import type { ChangeType, PlanFragment } from "./plan.gen";
import styles from "./plan.module.css";

export interface Planned {
  plans?: PlanFragment[];
  error?: Error;
}

const changes: Record<ChangeType, [label: string, tone: Tone]> = {
  CREATE: ["Added", "success"],
  INSERT: ["Added", "success"],
  UPDATE: ["Changed", "info"],
  DELETE: ["Removed", "danger"],
};

/** How much a change sends. It is unknown until the plan has been worked out. */
export type Extent = "difference" | "everything" | "unknown";

interface Props {
  planned: Promise<Planned>;
  /** Says what is sent. It is left out if the plan finds that nothing is. */
  consequences: (extent: Extent) => ReactNode;
  /** Puts its stream's name above each plan, for a change that is not a stream's own. */
  named?: boolean;
  /** Hears whether the user wants the earlier events of a stream's event log replaced. */
  onReplaceHistory: (stream: string, wanted: boolean) => void;
}

/** What a change would do to the rows of the targets. */
export function PlanView(props: Props) {
  const waiting = (
    <>
      {props.consequences("unknown")}
      <p className={styles.waiting} role="status">
        <LoaderCircle className="spin" /> Working out what this changes. You need not wait for it.
      </p>
    </>
  );
  return (
    <div className="stack">
      <Suspense fallback={waiting}>
        <Outcome {...props} />
      </Suspense>
    </div>
  );
}

function Outcome({ planned, consequences, named, onReplaceHistory }: Props) {
  const { plans, error } = use(planned);
  // A stream that has sent nothing yet can still change the rows of an existing table.
  const shown = plans?.filter((plan) => plan.reprocesses || plan.losses.length > 0 || plan.added + plan.changed > 0);
  const known = shown?.every((plan) => plan.onlyDifference) ? "difference" : "everything";
  return (
    <>
      {shown?.length === 0 ? <p>This changes nothing that has been sent.</p> : consequences(shown ? known : "unknown")}
      {error && (
        <Alert tone="warning" title="The effect on the rows could not be worked out">
          {sentence(error.message)}
        </Alert>
      )}
      {shown?.map((plan) => (
        <section key={plan.name} className="stack" aria-label={`Plan for ${plan.name}`}>
          {named && <h3>{plan.name}</h3>}
          <Plan {...plan} />
          {plan.clearInHistory.length > 0 && (
            <HistoryOffer fields={plan.clearInHistory} onChange={(wanted) => onReplaceHistory(plan.name, wanted)} />
          )}
        </section>
      ))}
    </>
  );
}

function HistoryOffer({ fields, onChange }: { fields: string[]; onChange: (wanted: boolean) => void }) {
  const [wanted, setWanted] = useState(false);
  return (
    <Checkbox
      label={`Replace the earlier events, which show ${fields.join(", ")} unmasked`}
      help="The log then starts again, with an Insert for each record. The earlier events cannot be sent again."
      value={wanted}
      onChange={(value) => {
        setWanted(value);
        onChange(value);
      }}
    />
  );
}

function Plan(plan: PlanFragment) {
  const { parked, addedColumns, removedColumns, renamedColumns, unmaskedFields, losses, warnings, samples } = plan;
  return (
    <>
      <div className="stats">
        <Stat label="Added" value={formatCount(plan.added)} />
        <Stat label="Changed" value={formatCount(plan.changed)} />
        <Stat label="Removed" value={formatCount(plan.removed)} alarming={plan.removed > 0} />
        <Stat label="Unchanged" value={formatCount(plan.unchanged)} />
      </div>
      {losses.length > 0 && (
        <Alert tone="danger" title="Data would be lost">
          {losses.map((loss) => (
            <p key={loss}>{loss}</p>
          ))}
        </Alert>
      )}
      {unmaskedFields.length > 0 && (
        <Alert tone="danger" title="Masked values would go out as they are">
          {unmaskedFields.join(", ")}
        </Alert>
      )}
      {(parked > 0 || warnings.length > 0) && (
        <Alert tone="warning">
          {parked > 0 && <p>{plural(parked, "record")} would be parked.</p>}
          {warnings.map((warning) => (
            <p key={warning}>{sentence(warning)}</p>
          ))}
        </Alert>
      )}
      {addedColumns.length + removedColumns.length + renamedColumns.length > 0 && (
        <Facts
          facts={[
            addedColumns.length > 0 && ["New columns", <Names names={addedColumns} tone="success" />],
            removedColumns.length > 0 && ["Dropped columns", <Names names={removedColumns} tone="danger" />],
            renamedColumns.length > 0 && ["Renamed columns", <Names names={renamedColumns.map(({ from, to }) => `${from} → ${to}`)} />],
          ]}
        />
      )}
      {samples.length > 0 && (
        <Disclosure title={`Sample rows (${samples.length})`}>
          <ul className={styles.samples} aria-label="Sample rows" tabIndex={0}>
            {samples.map((sample) => (
              <Sample key={sample.recordId} {...sample} />
            ))}
          </ul>
        </Disclosure>
      )}
    </>
  );
}

function Sample({ changeType, originCode, values }: PlanFragment["samples"][number]) {
  const [label, tone] = changes[changeType];
  return (
    <li className="stack tight">
      <p className="row">
        <Badge tone={tone}>{label}</Badge>
        <span className="strong">{originCode}</span>
      </p>
      {changeType === "UPDATE" ? (
        <ValueChanges changes={values} />
      ) : (
        <Facts facts={values.map(({ name, before, after }) => [name, after ?? before ?? <Null />])} />
      )}
    </li>
  );
}

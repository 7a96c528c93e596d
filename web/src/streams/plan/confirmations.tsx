import type { ReactNode } from "react";
import { mutate, request } from "../../api/client";
import { type Operation, Refusal } from "../../api/operation";
import { confirm } from "../../ui/confirm";
import { type StreamDetailsFragment, UpdateStreamDocument, type UpdateStreamInput } from "../stream.gen";
import { type PlanResultFragment, PlanUpdateDocument, ReplaceHistoryDocument } from "./plan.gen";
import { type Extent, type Planned, PlanView } from "./PlanView";

/** A refusal that comes within this many milliseconds opens no dialog at all. */
const patience = 500;

/** Where a stream's records go. */
interface Destination {
  name: string;
  mode: string;
  keepHistory: boolean;
  matchOn: readonly string[];
  target: { name: string; connector: { containerKind: string } };
}

/** Whether a change to what a stream exports would touch the target that it has now. */
export const hasSent = (stream: StreamDetailsFragment) => stream.status !== "NEW" && stream.export !== null;

interface ConsequencesProps {
  status: string;
  destination: Destination;
  extent: Extent;
}

/** What an edit or a reprocess sends to the target. */
export function Consequences({ status, destination, extent }: ConsequencesProps) {
  const { name, mode, keepHistory, target } = destination;
  const switches = mode === "SYNCHRONIZED" && ["table", "index"].includes(target.connector.containerKind);
  const when = status === "STREAMING" ? ", starting now. " : " when the stream is next started. ";
  if (destination.matchOn.length > 0) {
    return (
      <p>
        The mapped columns of <strong>{name}</strong> are brought up to date{when}
        Only the rows that differ are written, and the table's other columns and rows are left alone.
      </p>
    );
  }
  if (extent !== "everything") {
    return (
      <p>
        {extent === "difference" ? "Only the rows that are added, changed or removed are" : "The change is"} sent to{" "}
        <strong>{target.name}</strong>
        {when}
        {mode === "EVENT_LOG" && keepHistory && "The events that were already sent stay."}
        {switches && "Readers see the old copy until the new one is complete."}
      </p>
    );
  }
  return (
    <p>
      All matching records are sent to <strong>{target.name}</strong> again
      {when}
      {mode === "EVENT_LOG" && keepHistory ? (
        "The events that were already sent stay."
      ) : (
        <>
          They replace everything in <strong>{name}</strong>
          {switches
            ? ", whose readers see the old copy until the new one is complete."
            : ", but for what cannot be taken back, such as published files and webhooks."}
        </>
      )}
    </p>
  );
}

interface PlannedChange<V> {
  title: string;
  action: string;
  query: Operation<{ result: PlanResultFragment }, V>;
  variables: NoInfer<V>;
  consequences: (extent: Extent) => ReactNode;
  /** Whether the plans need their streams' names. */
  named?: boolean;
  save: () => Promise<unknown>;
}

/**
 * Asks before a change, showing its plan as soon as that is worked out, and tells whether it saved.
 * Throws a Refusal if the change would be refused.
 */
export async function saveAfterPlan<V>({ title, action, query, variables, consequences, named, save }: PlannedChange<V>) {
  const replacesHistory = new Map<string, boolean>();
  const asking = new AbortController();
  const { signal } = asking;
  const planned = request(query, variables, { signal }).then(
    ({ result: { plans, userErrors } }): Planned => {
      if (userErrors.length > 0) asking.abort(new Refusal(userErrors));
      return { plans };
    },
    (error: Error) => ({ error }),
  );
  await Promise.race([planned, new Promise((resolve) => setTimeout(resolve, patience))]);
  const body = (
    <PlanView {...{ planned, consequences, named }} onReplaceHistory={(stream, wanted) => replacesHistory.set(stream, wanted)} />
  );
  const agreed = !signal.aborted && (await confirm({ title, action, body, size: "wide", signal }));
  signal.throwIfAborted();
  asking.abort(); // The plan of a million records may still be under way.
  if (!agreed) return false;
  await save();
  for (const [id, wanted] of replacesHistory) if (wanted) await mutate(ReplaceHistoryDocument, { id });
  return true;
}

/** Saves a change to what is sent, asking first if the stream has been started or writes where others have. It tells whether it saved. */
export async function saveReprocessing(
  stream: StreamDetailsFragment,
  input: UpdateStreamInput,
  destination: Destination | null = stream.export,
) {
  const variables = { id: stream.id, input };
  const save = () => mutate(UpdateStreamDocument, variables);
  if (!destination || (stream.status === "NEW" && !input.export?.takeOver && destination.matchOn.length === 0)) {
    await save();
    return true;
  }
  const consequences = (extent: Extent) => <Consequences status={stream.status} destination={destination} extent={extent} />;
  const question = { title: "Save and update the target?", action: "Save and update", consequences };
  return saveAfterPlan({ ...question, query: PlanUpdateDocument, variables, save });
}

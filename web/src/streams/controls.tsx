import { Pause, Play, Square } from "lucide-react";
import { mutate } from "../api/client";
import { denialOf } from "../api/session";
import { confirm } from "../ui/confirm";
import { toast } from "../ui/toast";
import { confirmWithoutChanges } from "../ui/UnsavedGuard";
import { PauseStreamDocument, StartStreamDocument, StopStreamDocument, type StreamSummaryFragment } from "./stream.gen";

/** `what` is a stream's name, or a count of streams. */
export function confirmStop(what: string) {
  return confirm({
    title: `Stop ${what}?`,
    action: "Stop",
    danger: true,
    body: (
      <>
        <p>Stopping clears the queue, the log and the parked records, and changes are no longer collected. The data in the target stays.</p>
        <p>The next start sends everything from the beginning. To halt and go on later from the same place, pause instead.</p>
      </>
    ),
  });
}

/** Start, Pause and Stop, each with the reason why it cannot be used now. */
export function controlsOf({ id, name, status, statusReason, canChange }: StreamSummaryFragment) {
  const denial = denialOf(canChange);
  const notStarted = status === "NEW" && "The stream has not been started.";
  // A stream that its target's health stopped still has a queue to clear.
  const stopped = status === "STOPPED" && "The stream is stopped.";
  return [
    {
      label: "Start",
      icon: Play,
      disabledReason: denial ?? (status === "STREAMING" && "The stream is already streaming."),
      run: async () => (await confirmWithoutChanges("Start")) && mutate(StartStreamDocument, { id }),
    },
    {
      label: "Pause",
      icon: Pause,
      disabledReason: denial ?? (notStarted || stopped || (status === "PAUSED" && "The stream is already paused.")),
      run: () => mutate(PauseStreamDocument, { id }).then(() => toast("Paused. Changes are queued until you start the stream again.")),
    },
    {
      label: "Stop",
      icon: Square,
      disabledReason: denial ?? (notStarted || (statusReason === null && stopped)),
      run: async () => (await confirmStop(name)) && mutate(StopStreamDocument, { id }),
    },
  ];
}

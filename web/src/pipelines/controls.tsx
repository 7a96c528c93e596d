import { mutate } from "../api/client";
import { Refusal } from "../api/operation";
import { confirmLoss } from "../components/confirmLoss";
import { report } from "../flows/notices";
import { type Start, StartDialog } from "../flows/StartDialog";
import { confirm } from "../ui/confirm";
import { openDialog } from "../ui/Dialog";
import { sentence } from "../ui/format";
import { toast } from "../ui/toast";
import {
  ActivatePipelineDocument,
  DeactivatePipelineDocument,
  DeletePipelineDocument,
  type PipelineDetailsFragment as Pipeline,
} from "./pipelines.gen";

async function activate({ id, name }: Pipeline, start: Start) {
  const activated = await confirmLoss("Activate", (confirm) => mutate(ActivatePipelineDocument, { id, ...start, confirm }));
  if (activated) report(`${name} is activated`, activated.notices);
}

export function startFrom(pipeline: Pipeline, obstacle?: string) {
  openDialog(() => (
    <StartDialog
      name={pipeline.name}
      inputs={pipeline.inputs.map(({ name }) => name)}
      consequences="It forgets its places, its state, such as sums, and its parked records. What it reads again, it writes again."
      obstacle={obstacle}
      onStart={(start) => activate(pipeline, start)}
    />
  ));
}

export async function start(pipeline: Pipeline) {
  try {
    await activate(pipeline, { force: false, positions: [] });
  } catch (error) {
    // A changed statement may be unable to take over the state.
    if (!(error instanceof Refusal && error.has("CONFLICT"))) throw error;
    startFrom(pipeline, sentence(error.message));
  }
}

export async function stop({ id, name }: Pipeline) {
  const body = "It keeps its places and its state. New records wait in its input streams, for as long as those retain them.";
  if (!(await confirm({ title: `Deactivate ${name}?`, body, action: "Deactivate" }))) return;
  await mutate(DeactivatePipelineDocument, { id });
  toast(`${name} is deactivated.`);
}

/** Asks, deletes, and tells whether it did. */
export async function remove({ id, name }: Pipeline) {
  const body = "Its statement, its state and its parked records are deleted. Its streams stay, with what it has written.";
  if (!(await confirm({ title: `Delete ${name}?`, body, action: "Delete", danger: true }))) return false;
  await mutate(DeletePipelineDocument, { id });
  toast(`${name} is deleted.`);
  return true;
}

import { refresh, request } from "../../api/client";
import { problemsOf, Refusal } from "../../api/operation";
import { inform } from "../../ui/confirm";
import { plural, sentence } from "../../ui/format";
import { Facts } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { confirmStop } from "../controls";
import { UpdateStreamDocument } from "../stream.gen";
import { StartStreamsDocument, StopStreamsDocument } from "./list.gen";

export interface Named {
  id: string;
  name: string;
}

type Failure = [name: string, reason: string];

const mostInOneCall = 1000;

const nameOf = (streams: Named[]) => (streams.length === 1 && streams[0]?.name) || plural(streams.length, "stream");

/** Each stream succeeds or fails on its own, so the result names those that failed. */
async function report(streams: Named[], failures: Failure[], done: string) {
  await refresh();
  if (failures.length === 0) return toast(`${nameOf(streams)} ${done}.`);
  const title = `${streams.length - failures.length} of ${plural(streams.length, "stream")} ${done}`;
  const body = (
    <>
      <p>These stay as they were:</p>
      <Facts facts={failures} />
    </>
  );
  inform(body, { title, size: "wide", role: "alertdialog" });
}

async function control(mutation: typeof StartStreamsDocument, streams: Named[], done: string) {
  const failures: Failure[] = [];
  for (let start = 0; start < streams.length; start += mostInOneCall) {
    const batch = streams.slice(start, start + mostInOneCall);
    const { results } = await request(mutation, { ids: batch.map(({ id }) => id) });
    for (const [index, { name }] of batch.entries()) {
      const problem = results[index]?.userErrors[0];
      if (problem) failures.push([name, sentence(problem.message)]);
    }
  }
  await report(streams, failures, done);
}

export const startAll = (streams: Named[]) => control(StartStreamsDocument, streams, "started");

export async function stopAll(streams: Named[]) {
  if (await confirmStop(nameOf(streams))) await control(StopStreamsDocument, streams, "stopped");
}

/** Moves streams to the folder with a name, or to the root if it is empty. */
export async function moveAll(streams: Named[], folder: string) {
  const failures: Failure[] = [];
  for (const { id, name } of streams) {
    try {
      const { userErrors } = (await request(UpdateStreamDocument, { id, input: { folder: folder || null } })).updateStream;
      if (userErrors.length > 0) throw new Refusal(userErrors);
    } catch (error) {
      failures.push([name, sentence(problemsOf(error)[0]?.message ?? "")]);
    }
  }
  await report(streams, failures, `moved to ${folder || "Root"}`);
}

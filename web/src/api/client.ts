import { QueryClient } from "@tanstack/react-query";
import { authorization, credentialRefused } from "./credential";
import { type GraphQLError, type Operation, type Problem, Refusal, refusalOf } from "./operation";

const unreachable = "The server cannot be reached. Check your connection, and try again.";
/** How long a mutation waits for the page to show its result. */
const refreshPatience = 1500;

export const queryClient = new QueryClient({
  defaultOptions: {
    // A server on loopback is there even when the browser is offline.
    queries: { networkMode: "always", retry: (failures, error) => !(error instanceof Refusal) && failures < 3 },
  },
});

/** Reads again whatever is on the screen. */
export const refresh = () => queryClient.invalidateQueries();

function dataOf(status: number, body: string): unknown {
  if (status === 401) credentialRefused.set(true);
  let answer: { data?: unknown; errors?: GraphQLError[] };
  try {
    answer = JSON.parse(body) as typeof answer;
  } catch {
    throw new Error(`The server answered with the status ${status}. Try again in a moment.`);
  }
  if (answer.errors?.length) throw status >= 500 ? new Error(answer.errors[0]?.message) : refusalOf(answer.errors);
  return answer.data;
}

/** Runs one operation, without the cache. Components use useApi and mutate instead. */
export async function request<R, V>(query: Operation<R, V>, variables: NoInfer<V>, options: { signal?: AbortSignal } = {}) {
  const response = await fetch("/graphql", {
    method: "POST",
    headers: { "Content-Type": "application/json", Accept: "application/json", ...authorization() },
    body: JSON.stringify({ query, variables }),
    signal: options.signal,
  }).catch((cause: unknown) => {
    throw new Error(unreachable, { cause });
  });
  return dataOf(response.status, await response.text()) as R;
}

async function settle<R>(result: R) {
  const payload = Object.values(result as object)[0] as { userErrors?: Problem[]; deletedId?: string };
  if (payload.userErrors?.length) throw new Refusal(payload.userErrors);
  const refreshed = refresh();
  // After a deletion the caller leaves the page, which would otherwise say "not found" first.
  if (!payload.deletedId) await Promise.race([refreshed, new Promise((resolve) => setTimeout(resolve, refreshPatience))]);
  return payload as R[keyof R];
}

/** Runs a mutation of one field, refreshes the page's data and returns the payload. Its userErrors are thrown as a Refusal. */
export async function mutate<R, V>(mutation: Operation<R, V>, variables: NoInfer<V>) {
  return settle(await request(mutation, variables));
}

/** Is mutate for a mutation with the variable `$file`. It reports the share of the file that has been sent. */
export async function upload<R, V extends { file: File }>(
  query: Operation<R, V>,
  variables: NoInfer<V>,
  onProgress?: (share: number) => void,
) {
  const body = new FormData();
  body.set("operations", JSON.stringify({ query, variables: { ...variables, file: null } }));
  body.set("map", JSON.stringify({ 0: ["variables.file"] }));
  body.set("0", variables.file);
  // fetch cannot tell how much of a body it has sent.
  const transfer = new XMLHttpRequest();
  transfer.open("POST", "/graphql");
  for (const [name, value] of Object.entries(authorization())) transfer.setRequestHeader(name, value);
  transfer.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
  await new Promise((resolve, reject) => {
    transfer.onload = resolve;
    transfer.onerror = () => reject(new Error(unreachable));
    transfer.send(body);
  });
  return settle(dataOf(transfer.status, transfer.responseText) as R);
}

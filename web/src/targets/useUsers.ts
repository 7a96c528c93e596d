import { type List, useApi } from "../api/hooks";
import { statusInBrief } from "../streams/Indicators";
import { TargetUsersDocument } from "./targets.gen";

interface User {
  to: string;
  name: string;
  kind: string;
  status: string;
  /** The table, index, topic or file prefix of a stream. */
  container?: string;
}

/** The streams and connections that send to a target. */
export function useUsers(id: string): List<User> {
  const { data, error } = useApi(TargetUsersDocument, { id }, { poll: 5000 });
  if (!data?.target) return { rows: undefined, error };
  const streams = data.target.streams.map(({ id, name, status, indicators, export: settings }) => ({
    to: `/streams/${id}`,
    kind: "Export stream",
    name,
    status: statusInBrief(status, indicators),
    container: settings?.name,
  }));
  const connections = data.connections.nodes
    .filter(({ target }) => target?.id === id)
    .map(({ id, name, state, monitoring }) => ({
      to: `/connections/${id}`,
      kind: "Connection",
      name,
      status: statusInBrief(state, monitoring.indicators),
    }));
  return { rows: [...streams, ...connections], error };
}

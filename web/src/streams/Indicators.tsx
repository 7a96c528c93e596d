import { Activity, CircleAlert, Columns3, FunnelX, type LucideIcon, TriangleAlert, Unplug } from "lucide-react";
import { Badge, StatusBadge, type Tone } from "../ui/feedback";
import { humanize } from "../ui/format";
import type { StreamIndicator, StreamType } from "./stream.gen";

const looks: Record<StreamIndicator, { tone: Tone; icon: LucideIcon; meaning: string }> = {
  NO_EXPORT_TARGET: { tone: "warning", icon: Unplug, meaning: "Started, it only queues records" },
  NO_FILTERS: { tone: "neutral", icon: FunnelX, meaning: "It sends every golden record" },
  NO_PROPERTIES_SELECTED: { tone: "neutral", icon: Columns3, meaning: "It sends only the default properties" },
  EXPORTING: { tone: "success", icon: Activity, meaning: "The target takes what it is sent" },
  NOT_EXPORTING: { tone: "danger", icon: TriangleAlert, meaning: "The target is not receiving records" },
  INCOMPLETE: { tone: "warning", icon: CircleAlert, meaning: "The target lacks rows or holds stale ones" },
};

export function Indicator({ indicator, reason }: { indicator: StreamIndicator; reason?: string | null }) {
  const { tone, icon: Icon, meaning } = looks[indicator];
  return (
    <Badge tone={tone} title={reason ?? meaning}>
      <Icon />
      {humanize(indicator)}
    </Badge>
  );
}

const runsIncomplete = (status: string, indicators: StreamIndicator[]) =>
  (status === "STREAMING" || status === "RUNNING") && indicators.includes("INCOMPLETE");

/** The status of a stream, a connection or a pipeline. It is not green while what that writes is incomplete. */
export function RunStatus({ status, indicators }: { status: string; indicators: StreamIndicator[] }) {
  if (!runsIncomplete(status, indicators)) return <StatusBadge status={status} />;
  return (
    <Badge dot tone="warning">
      {humanize(status)}
    </Badge>
  );
}

/** The one word for a column that has no room for an indicator beside the status. */
export const statusInBrief = (status: string, indicators: StreamIndicator[]) =>
  runsIncomplete(status, indicators) ? "INCOMPLETE" : status;

export const typeNames: Record<StreamType, string> = { EXPORT: "Export stream", APPEND: "Append stream", CHANGE: "Change stream" };

import { CircleAlert, CircleCheck, Info, LoaderCircle, Lock, type LucideIcon, SearchX, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { ProgressBar } from "react-aria-components";
import { refresh } from "../api/client";
import { Refusal } from "../api/operation";
import { Button, LinkButton } from "./Button";
import { humanize, sentence } from "./format";

export type Tone = "neutral" | "info" | "success" | "warning" | "danger";

const alertIcons: Record<Tone, LucideIcon> = {
  neutral: Info,
  info: Info,
  success: CircleCheck,
  warning: TriangleAlert,
  danger: CircleAlert,
};

export function Alert({
  tone = "info",
  title,
  action,
  children,
}: {
  tone?: Tone;
  title?: string;
  action?: ReactNode;
  children?: ReactNode;
}) {
  const Icon = alertIcons[tone];
  return (
    <div className="alert" data-tone={tone} role={tone === "danger" ? "alert" : "status"}>
      <Icon />
      <div className="grow">
        {title && <p className="strong">{title}</p>}
        {children}
      </div>
      {action}
    </div>
  );
}

export function Badge({ tone = "neutral", dot, title, children }: { tone?: Tone; dot?: boolean; title?: string; children: ReactNode }) {
  return (
    <span className={dot ? "badge dot" : "badge"} data-tone={tone} title={title}>
      {children}
    </span>
  );
}

const statusTones: Partial<Record<string, Tone>> = {
  NEW: "info",
  STARTING: "info",
  CHECKING: "info",
  STORING: "info",
  QUEUED: "info",
  STREAMING: "success",
  RUNNING: "success",
  HEALTHY: "success",
  DONE: "success",
  PAUSED: "warning",
  INCOMPLETE: "warning",
  WARNING: "warning",
  UNHEALTHY: "danger",
  FAILED: "danger",
  ERROR: "danger",
};

/** Any status, state or health of the API, in the same colour everywhere. */
export function StatusBadge({ status }: { status: string }) {
  return (
    <Badge dot tone={statusTones[status]}>
      {humanize(status)}
    </Badge>
  );
}

/** Says what belongs here, and offers the one thing to do next. */
export function EmptyState({
  icon: Icon,
  title,
  action,
  children,
}: {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon />
      </span>
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="progressbar" aria-label="Loading">
      <LoaderCircle className="spin" />
    </div>
  );
}

export function Denied({ reason }: { reason: string }) {
  return (
    <EmptyState icon={Lock} title="You may not see this">
      {sentence(reason)}
    </EmptyState>
  );
}

export function NotFound({ what, back = "/" }: { what: string; back?: string }) {
  return (
    <EmptyState icon={SearchX} title={`There is no such ${what}`} action={<LinkButton to={back}>Back to the list</LinkButton>}>
      It may have been deleted, or the address may be mistyped.
    </EmptyState>
  );
}

/** Stands in for data that is not there: a spinner, or why it could not be read. */
export function Pending({ error }: { error?: Error | null }) {
  if (!error) return <Loading />;
  if (error instanceof Refusal && error.has("FORBIDDEN")) return <Denied reason={error.message} />;
  return (
    <Alert
      tone="danger"
      title="This could not be read"
      action={
        <Button small onPress={refresh}>
          Try again
        </Button>
      }
    >
      {sentence(error.message)}
    </Alert>
  );
}

export function Progress({ label, done, total, text }: { label: string; done: number; total: number; text?: string }) {
  return (
    <ProgressBar className="progress" aria-label={label} value={done} maxValue={Math.max(total, 1)} valueLabel={text}>
      {({ percentage, valueText }) => (
        <>
          <div className="row between">
            <span className="strong">{label}</span>
            <span className="muted numeric">{valueText}</span>
          </div>
          <div className="progress-track">
            <div style={{ width: `${percentage ?? 0}%` }} />
          </div>
        </>
      )}
    </ProgressBar>
  );
}

import { ChevronDown, Ellipsis, Play, Square, Trash2, Waypoints } from "lucide-react";
import type { ReactNode } from "react";
import { Outlet } from "react-router";
import { denialOf } from "../api/session";
import { Indicator, RunStatus } from "../streams/Indicators";
import { Button, CopyButton } from "../ui/Button";
import { Alert } from "../ui/feedback";
import { sentence } from "../ui/format";
import { Page, type Tab, Tabs, Time } from "../ui/layout";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import { confirmWithoutChanges } from "../ui/UnsavedGuard";
import type { FlowDetailsFragment } from "./flows.gen";

const lists = { Connection: { label: "Connections", to: "/connections" }, Pipeline: { label: "Pipelines", to: "/pipelines" } };

interface FlowPageProps {
  flow: FlowDetailsFragment;
  badges?: ReactNode;
  /** Those between Overview and Monitoring. */
  tabs: (Tab | false)[];
  onStart: () => unknown;
  /** Undefined if there is no position to choose. */
  onStartFrom?: () => void;
  onStop: () => unknown;
  onDelete: () => unknown;
}

/** The header, the controls and the tabs of a connection or a pipeline. */
export function FlowPage({ flow, badges, tabs, onStart, onStartFrom, onStop, onDelete }: FlowPageProps) {
  const { id, name, description, active, state, lastError, monitoring } = flow;
  const denial = denialOf(flow.canChange);
  const start = (
    <Button
      variant="primary"
      icon={Play}
      disabledReason={denial}
      onPress={async () => (await confirmWithoutChanges("Activate")) && onStart()}
    >
      Activate
    </Button>
  );
  return (
    <Page
      key={id}
      title={name}
      parents={[lists[flow.__typename]]}
      description={description}
      badges={
        <div className="row" role="status" aria-label="Status">
          <RunStatus status={state} indicators={monitoring.indicators} />
          {monitoring.indicators.includes("INCOMPLETE") && <Indicator indicator="INCOMPLETE" />}
          {badges}
        </div>
      }
      actions={
        <>
          {active ? (
            <Button icon={Square} disabledReason={denial} onPress={onStop}>
              Deactivate
            </Button>
          ) : onStartFrom ? (
            <div className="split-button">
              {start}
              <Button
                variant="primary"
                icon={ChevronDown}
                label="Activation options"
                disabledReason={denial}
                onPress={async () => (await confirmWithoutChanges("Activate")) && onStartFrom()}
              />
            </div>
          ) : (
            start
          )}
          <Menu trigger={<Button icon={Ellipsis} aria-label="More options" />}>
            <MenuItem icon={Waypoints} to={`/lineage?focus=${id}`}>
              Show in the lineage
            </MenuItem>
            <MenuSeparator />
            <MenuItem icon={Trash2} danger disabledReason={denial ?? (active && "Deactivate it first.")} onAction={onDelete}>
              Delete
            </MenuItem>
          </Menu>
        </>
      }
    >
      {lastError && (
        <Alert
          tone="danger"
          title="The last attempt failed"
          action={
            <div className="row fixed">
              <CopyButton text={lastError.message} label="Copy the error" />
              <Button small disabledReason={denial} onPress={onStart}>
                Try again now
              </Button>
            </div>
          }
        >
          <p>{sentence(lastError.message)}</p>
          <p className="muted">
            That was <Time at={lastError.at} />. It tries again by itself, unless the error says what must be done first.
          </p>
        </Alert>
      )}
      <Tabs
        tabs={[
          { to: ".", label: "Overview" },
          ...tabs,
          { to: "monitoring", label: "Monitoring" },
          { to: "log", label: "Log" },
          { to: "parked", label: "Parked records", count: monitoring.parked },
          { to: "owners", label: "Owners" },
          { to: "audit", label: "Audit log" },
        ]}
      />
      <Outlet context={flow} />
    </Page>
  );
}

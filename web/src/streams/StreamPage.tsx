import { ChevronDown, Ellipsis, FileOutput, RefreshCw, ScanSearch } from "lucide-react";
import { useMemo } from "react";
import { Navigate, Outlet, useLocation, useNavigate, useParams } from "react-router";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { useSubscription } from "../api/live";
import { denialOf } from "../api/session";
import { type FiguresFragment, StreamFiguresDocument } from "../components/flow.gen";
import { Button, LinkButton } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { openDialog } from "../ui/Dialog";
import { Alert, Badge, NotFound, Pending } from "../ui/feedback";
import { sentence } from "../ui/format";
import { Page, type Tab, Tabs } from "../ui/layout";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import { RedirectToId } from "../ui/RedirectToId";
import { toast } from "../ui/toast";
import { confirmWithoutChanges } from "../ui/UnsavedGuard";
import { controlsOf } from "./controls";
import { ExplainDialog } from "./definition/ExplainDialog";
import { Indicator, RunStatus, typeNames } from "./Indicators";
import { Consequences, hasSent } from "./plan/confirmations";
import { ReprocessStreamDocument, RunStreamActionDocument, type StreamDetailsFragment, StreamDocument } from "./stream.gen";
import { StreamMenuItems } from "./StreamMenuItems";
import { LastVerified } from "./verification/Verdict";

function tabsOf({ type, monitoring, targetActions }: StreamDetailsFragment): Tab[] {
  const monitoringTab = { to: "monitoring", label: "Monitoring" };
  const last = [
    { to: "history", label: "History" },
    { to: "owners", label: "Owners" },
    { to: "audit", label: "Audit log" },
  ];
  if (type !== "EXPORT") return [{ to: ".", label: "Overview" }, { to: "schema", label: "Schema" }, monitoringTab, ...last];
  return [
    { to: ".", label: "Configuration" },
    { to: "export", label: "Export target configuration" },
    { to: "mappings", label: "Field mappings" },
    { to: "preview", label: "Preview condition" },
    { to: "data", label: "Data" },
    monitoringTab,
    { to: "log", label: "Stream log" },
    { to: "parked", label: "Parked records", count: monitoring.parked },
    targetActions.some(({ name }) => name === "run-export")
      ? { to: "runs", label: "Export runs" }
      : { to: "verification", label: "Verification" },
    ...last,
  ];
}

/** What the header and the tabs show of the figures. */
const headline = ({ status, indicators, notExportingReason, parked }: FiguresFragment) =>
  JSON.stringify([status, indicators, notExportingReason, parked]);

export default function StreamPage() {
  const { id = "" } = useParams();
  const openTab = useLocation().pathname.split("/")[3] || ".";
  const { data, error, refetch } = useApi(StreamDocument, { id });
  const stream = data?.stream;
  useSubscription(
    StreamFiguresDocument,
    { id: stream?.id ?? "" },
    ({ streamMonitoring }) => {
      if (stream && headline(streamMonitoring) !== headline(stream.monitoring)) void refetch();
    },
    { enabled: Boolean(stream), onEnd: () => void refetch() },
  );
  const tabs = useMemo(() => (stream ? tabsOf(stream) : []), [stream]);

  if (!data) return <Pending error={error} />;
  if (!stream) return <NotFound what="stream" back="/streams" />;
  // An address may have the name, which would stop working with a rename.
  if (id !== stream.id) return <RedirectToId id={stream.id} />;
  if (!tabs.some(({ to }) => to === openTab)) return <Navigate replace to={`/streams/${stream.id}`} />;

  const isExport = stream.type === "EXPORT";
  const { folder, monitoring } = stream;
  const incomplete = monitoring.indicators.includes("INCOMPLETE");
  const indicators = monitoring.indicators.filter((indicator) => indicator !== "EXPORTING" || !incomplete);
  return (
    <Page
      key={stream.id}
      title={stream.name}
      parents={[{ label: "Streams", to: "/streams" }, ...(folder ? [{ label: folder.name, to: `/streams/folders/${folder.id}` }] : [])]}
      description={!isExport && stream.description}
      badges={
        isExport ? (
          <>
            <div className="row wrap" role="status" aria-label="Status">
              <RunStatus status={stream.status} indicators={indicators} />
              {indicators.map((indicator) => (
                <Indicator key={indicator} indicator={indicator} />
              ))}
            </div>
            <LastVerified id={stream.id} incomplete={incomplete} />
          </>
        ) : (
          <Badge tone="info">{typeNames[stream.type]}</Badge>
        )
      }
      actions={
        isExport ? (
          <Controls stream={stream} />
        ) : (
          <Menu trigger={<Button icon={Ellipsis} aria-label="More options" />}>
            <StreamMenuItems stream={stream} />
          </Menu>
        )
      }
    >
      <Trouble stream={stream} />
      {isExport && stream.status === "STREAMING" && !stream.export && (
        <Alert tone="warning" title="Nothing is sent without an export target">
          The stream is started, so it begins to send as soon as you save one. To check the rows first, pause it.
        </Alert>
      )}
      <Tabs tabs={tabs} />
      <Outlet context={stream} />
    </Page>
  );
}

function Controls({ stream }: { stream: StreamDetailsFragment }) {
  const navigate = useNavigate();
  const { id } = stream;
  const denial = denialOf(stream.canChange);

  async function runAction(action: string) {
    if (!(await confirmWithoutChanges("Run"))) return;
    const { exportRun } = await mutate(RunStreamActionDocument, { id, action });
    toast(exportRun ? "The export has been started. The schedule stays as it is." : "Done.");
    if (exportRun) await navigate("runs");
  }

  async function reprocess() {
    if (!(await confirmWithoutChanges("Reprocess"))) return;
    const body = stream.export && <Consequences status={stream.status} destination={stream.export} extent="everything" />;
    if (!(await confirm({ title: `Reprocess ${stream.name}?`, body, action: "Reprocess" }))) return;
    await mutate(ReprocessStreamDocument, { id });
    toast("Everything will be sent again.");
  }

  return (
    <>
      {controlsOf(stream).map(({ label, icon, disabledReason, run }) => (
        <Button
          key={label}
          icon={icon}
          variant={label === "Start" && !disabledReason && stream.export ? "primary" : "default"}
          disabledReason={disabledReason}
          onPress={run}
        >
          {label}
        </Button>
      ))}
      <Menu
        trigger={
          <Button>
            More <ChevronDown />
          </Button>
        }
      >
        {stream.targetActions.map(({ name, title, description }) => (
          <MenuItem key={name} icon={FileOutput} description={description} disabledReason={denial} onAction={() => runAction(name)}>
            {title}
          </MenuItem>
        ))}
        <MenuItem icon={ScanSearch} onAction={() => openDialog((close) => <ExplainDialog stream={id} onClose={close} />)}>
          Explain a record
        </MenuItem>
        <MenuItem icon={RefreshCw} disabledReason={denial ?? (!hasSent(stream) && "Nothing has been sent yet.")} onAction={reprocess}>
          Reprocess
        </MenuItem>
        <MenuSeparator />
        <StreamMenuItems stream={stream} />
      </Menu>
    </>
  );
}

function Trouble({ stream }: { stream: StreamDetailsFragment }) {
  const reason = stream.statusReason ?? stream.monitoring.notExportingReason;
  if (!reason) return null;
  const stopped = stream.statusReason !== null;
  const target = stream.export?.target;
  return (
    <Alert
      tone="danger"
      title={stopped ? "The stream stopped by itself" : "The target is not receiving records"}
      action={
        target && (
          <LinkButton small to={`/targets/${target.id}/health`}>
            See its health checks
          </LinkButton>
        )
      }
    >
      {sentence(reason)} {stopped ? "The queue is kept, so the next start goes on from there." : "Sluice keeps trying, and loses nothing."}
    </Alert>
  );
}

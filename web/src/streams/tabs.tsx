import { mutate } from "../api/client";
import { usePaged } from "../api/hooks";
import { AuditLog } from "../components/AuditLog";
import { ExportRuns } from "../components/ExportRuns";
import { ParkedRecords } from "../components/ParkedRecords";
import { Log } from "../components/Log";
import { Owners } from "../components/Owners";
import { Time } from "../ui/layout";
import { Overview } from "./data/Overview";
import { Configuration } from "./definition/Configuration";
import { filterOf } from "./definition/filter";
import { Matches } from "./definition/Matches";
import {
  DismissParkedDocument,
  RetryParkedDocument,
  StreamAuditDocument,
  StreamLogDocument,
  StreamParkedDocument,
  StreamRunsDocument,
} from "./stream.gen";
import { useStream } from "./useStream";

export { SchemaTab } from "./data/SchemaTab";
export { DataTab } from "./export/DataTab";
export { ExportTab } from "./export/ExportTab";
export { ExportWizard } from "./export/ExportWizard";
export { MappingsTab } from "./export/MappingsTab";
export { HistoryTab } from "./history/HistoryTab";
export { VerificationTab } from "./verification/VerificationTab";

export function HomeTab() {
  return useStream().stream.type === "EXPORT" ? <Configuration /> : <Overview />;
}

export function ConditionTab() {
  const { id, filter } = useStream().stream;
  return <Matches filter={filterOf(filter)} stream={id} />;
}

export function LogTab() {
  return <Log id={useStream().stream.id} query={StreamLogDocument} />;
}

export function ParkedTab() {
  const { stream, denial } = useStream();
  const { id } = stream;
  return (
    <ParkedRecords
      id={id}
      query={StreamParkedDocument}
      denial={denial}
      onRetry={(ids) => mutate(RetryParkedDocument, { id, ids })}
      onDismiss={(ids) => mutate(DismissParkedDocument, { id, ids })}
    />
  );
}

export function RunsTab() {
  const { id, nextRunAt } = useStream().stream;
  return (
    <div className="stack">
      <p className="muted">
        {nextRunAt ? (
          <>
            The next scheduled file is due on <Time at={nextRunAt} exact />.
          </>
        ) : (
          "Scheduled files are written only while the stream is streaming."
        )}
      </p>
      <ExportRuns id={id} query={StreamRunsDocument} />
    </div>
  );
}

export function OwnersTab() {
  const { stream, denial } = useStream();
  return <Owners kind="STREAM" id={stream.id} owners={stream.owners} denial={denial} />;
}

export function AuditTab() {
  return <AuditLog list={usePaged(StreamAuditDocument, { id: useStream().stream.id }, (result) => result.stream?.auditLog)} />;
}

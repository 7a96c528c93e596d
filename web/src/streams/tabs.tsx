import { ExportRuns } from "../components/ExportRuns";
import { Time } from "../ui/layout";
import { Overview } from "./data/Overview";
import { Configuration } from "./definition/Configuration";
import { filterOf } from "./definition/filter";
import { Matches } from "./definition/Matches";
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

export function RunsTab() {
  const { nextRunAt } = useStream().stream;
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
      <ExportRuns />
    </div>
  );
}

import { FileOutput } from "lucide-react";
import { mutate } from "../api/client";
import { useFlow } from "../flows/useFlow";
import { ExportRuns } from "../components/ExportRuns";
import { Button } from "../ui/Button";
import { RunConnectionExportDocument } from "./connections.gen";

export function RunsTab() {
  const { flow, denial } = useFlow();
  return (
    <div className="stack">
      <div className="row between">
        <p className="muted">Scheduled files are written only while the connection is running.</p>
        <Button
          icon={FileOutput}
          disabledReason={denial ?? (!flow.active && "Activate the connection first.")}
          onPress={() => mutate(RunConnectionExportDocument, { id: flow.id })}
        >
          Run export
        </Button>
      </div>
      <ExportRuns />
    </div>
  );
}

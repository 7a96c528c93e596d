import { Monitoring } from "../components/Monitoring";
import { ConnectionActivityDocument, PipelineActivityDocument } from "./flows.gen";
import { useFlow } from "./useFlow";

const activity = { CONNECTION: ConnectionActivityDocument, PIPELINE: PipelineActivityDocument };

export default function MonitoringTab() {
  const { kind, flow } = useFlow();
  return <Monitoring id={flow.id} figures={flow.monitoring} activity={activity[kind]} />;
}

import { useLatest } from "../api/live";
import { Monitoring } from "../components/Monitoring";
import { StreamActivityDocument, StreamFiguresDocument } from "./stream.gen";
import { useStream } from "./useStream";

export default function MonitoringTab() {
  const { id, monitoring } = useStream().stream;
  const live = useLatest(StreamFiguresDocument, { id });
  return <Monitoring id={id} figures={live?.streamMonitoring ?? monitoring} activity={StreamActivityDocument} />;
}

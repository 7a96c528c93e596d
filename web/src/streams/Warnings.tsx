import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { Alert } from "../ui/feedback";
import { sentence } from "../ui/format";
import { type StreamDetailsFragment, StreamWarningsDocument } from "./stream.gen";

/** Masked values that still go out, and columns that no record fills. The server reads records for this, so it is asked apart from the stream. */
export function Warnings({ stream }: { stream: StreamDetailsFragment }) {
  const enabled = !useDenial("records", "INFORMED") && Boolean(stream.export);
  const warnings = useApi(StreamWarningsDocument, { id: stream.id }, { enabled }).data?.stream?.warnings ?? [];
  if (!enabled || warnings.length === 0) return null;
  return (
    <Alert tone="warning" title="Check what this stream exports">
      {warnings.map((warning) => (
        <p key={warning}>{sentence(warning)}</p>
      ))}
    </Alert>
  );
}

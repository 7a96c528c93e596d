import { useApi } from "../../api/hooks";
import { DataStreamsDocument } from "../../flows/flows.gen";
import { FolderField } from "../../components/FolderField";
import { Alert } from "../../ui/feedback";
import { Choice, TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { StreamField } from "../StreamField";
import type { StepProps } from "./draft";

const choices = [
  { value: "new", label: "New stream", description: "It is created with the connection, so their schemas match." },
  { value: "existing", label: "Existing stream", description: "An append or change stream that you already have." },
] as const;

export function StreamStep({ kind, draft }: StepProps) {
  const none = useApi(DataStreamsDocument, {}).data?.streams.nodes.length === 0;
  return (
    <Card title={kind.type === "SOURCE" ? "Which stream should it write to?" : "Which stream should it read?"}>
      <Choice label="Kind of stream" hideLabel options={choices} {...draft.bind("streamChoice")} />
      {draft.values.streamChoice === "new" ? (
        <>
          <div className="columns">
            <TextField label="Name" name="input.newStream.name" autoFocus {...draft.bind("streamName")} />
            <FolderField name="input.newStream.folder" {...draft.bind("streamFolder")} />
          </div>
          <TextField
            label="Description"
            name="input.newStream.description"
            optional
            help="Say what data it holds, for those who come to use it."
            {...draft.bind("streamDescription")}
          />
        </>
      ) : none ? (
        <Alert title="There is no append or change stream yet">
          Select New stream to make one. An export stream cannot have a connection.
        </Alert>
      ) : (
        <StreamField {...draft.bind("stream")} />
      )}
    </Card>
  );
}

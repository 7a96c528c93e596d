import { useState } from "react";
import { useMatch, useNavigate } from "react-router";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { refuse } from "../api/operation";
import { FolderField } from "../components/FolderField";
import { Pending } from "../ui/feedback";
import { Checkbox, TextField } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";
import { useDraft } from "../ui/hooks";
import { toast } from "../ui/toast";
import { DefinitionSummary } from "./definition/DefinitionSummary";
import {
  CloneStreamDocument,
  CreateStreamDocument,
  DeleteStreamDocument,
  DuplicateStreamDocument,
  StreamDefinitionDocument,
  type StreamSummaryFragment,
  UpdateStreamDocument,
} from "./stream.gen";

export type Deletable = StreamSummaryFragment & { export: { name: string; target: { name: string } } | null };

interface Props {
  stream: Deletable;
}

export function CreateDialog({ folder }: { folder: string }) {
  const navigate = useNavigate();
  const { values, bind } = useDraft({ name: "", folder });

  async function create() {
    refuse({ "input.name": !values.name && "Enter a name." });
    const { stream } = await mutate(CreateStreamDocument, { input: values });
    await navigate(`/streams/${stream?.id}`);
  }

  return (
    <FormDialog title="Create stream" action="Create" onSubmit={create}>
      <p className="muted">Next you choose its golden records, and where they go. Nothing is sent until you start it.</p>
      <TextField label="Name" name="input.name" autoFocus {...bind("name")} />
      <FolderField {...bind("folder")} />
    </FormDialog>
  );
}

export function EditDialog({ stream }: Props) {
  const { values, bind } = useDraft({ name: stream.name, description: stream.description, folder: stream.folder?.name ?? "" });
  const save = () => mutate(UpdateStreamDocument, { id: stream.id, input: values });
  return (
    <FormDialog title="Edit stream" action="Save" onSubmit={save}>
      <TextField label="Name" name="input.name" autoFocus {...bind("name")} />
      <TextField label="Description" name="input.description" optional rows={3} {...bind("description")} />
      <FolderField {...bind("folder")} />
    </FormDialog>
  );
}

export function DuplicateDialog({ stream: { id, name: original } }: Props) {
  const navigate = useNavigate();
  const [name, setName] = useState(`${original}_duplicate`);
  const { data, error } = useApi(StreamDefinitionDocument, { id });

  async function duplicate() {
    const { stream } = await mutate(DuplicateStreamDocument, { id, name });
    await navigate(`/streams/${stream?.id}`);
  }

  return (
    <FormDialog title="Duplicate stream" action="Duplicate" size="wide" onSubmit={duplicate}>
      <p className="muted">The new stream gets the same filters and actions. You choose its export target and properties afresh.</p>
      <TextField label="Name" name="name" autoFocus value={name} onChange={setName} />
      {data?.stream ? <DefinitionSummary {...data.stream} /> : <Pending error={error} />}
    </FormDialog>
  );
}

export function CloneDialog({ stream: { id, name: original } }: Props) {
  const navigate = useNavigate();
  const [name, setName] = useState(`${original}_clone`);

  async function clone() {
    const { stream } = await mutate(CloneStreamDocument, { id, name });
    await navigate(`/streams/${stream?.id}`);
  }

  return (
    <FormDialog title="Clone stream" action="Clone" onSubmit={clone}>
      <p className="muted">The new stream gets the same schema and settings, and none of the records, pipelines or connections.</p>
      <TextField label="Name" name="name" autoFocus value={name} onChange={setName} />
    </FormDialog>
  );
}

export function DeleteDialog({ stream }: Props) {
  const navigate = useNavigate();
  const onItsPage = useMatch(`/streams/${stream.id}/*`);
  const [dropData, setDropData] = useState(false);

  async function remove() {
    await mutate(DeleteStreamDocument, { id: stream.id, dropData });
    toast(`${stream.name} is deleted.`);
    if (onItsPage) await navigate("/streams", { state: { discard: true } });
  }

  return (
    <FormDialog title={`Delete ${stream.name}?`} action="Delete" role="alertdialog" danger onSubmit={remove}>
      <p>
        {stream.type === "EXPORT"
          ? "Its definition, queue and log are deleted for good. The golden records stay."
          : "The stream and all of its records are deleted for good."}
      </p>
      {stream.export && (
        <Checkbox
          label={`Also drop ${stream.export.name} in ${stream.export.target.name}`}
          help="Otherwise the data stays there. Sluice drops only a table or an index that this stream made. From an existing table, it deletes only the rows that the stream inserted."
          value={dropData}
          onChange={setDropData}
        />
      )}
    </FormDialog>
  );
}

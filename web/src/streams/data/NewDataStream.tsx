import { useNavigate } from "react-router";
import { mutate } from "../../api/client";
import { refuse } from "../../api/operation";
import { useDenial } from "../../api/session";
import { FolderField } from "../../components/FolderField";
import { type DataStreamType, emptySchema, schemaInput } from "../../components/schemaDraft";
import { SchemaEditor } from "../../components/SchemaEditor";
import { LinkButton } from "../../ui/Button";
import { Choice, TextField } from "../../ui/fields";
import { Form, SubmitButton } from "../../ui/Form";
import { useDraft, useSearchParam } from "../../ui/hooks";
import { Card, Page } from "../../ui/layout";
import { CreateStreamDocument } from "../stream.gen";
import { storageDraft, StorageFields, storageInput } from "./Storage";

const types = [
  {
    value: "APPEND",
    label: "Append stream",
    description: "Independent records, such as orders or clicks. Each is added, and none changes.",
  },
  { value: "CHANGE", label: "Change stream", description: "Inserts, updates and deletes of rows, which a primary key identifies." },
] as const;

const firstType = "APPEND" as DataStreamType;

export default function NewDataStream() {
  const navigate = useNavigate();
  const [folder] = useSearchParam("folder");
  const draft = useDraft({
    type: firstType,
    name: "",
    description: "",
    folder,
    schema: emptySchema,
    storage: storageDraft(null, null),
  });
  const { schema, storage, ...details } = draft.values;

  async function create() {
    refuse({
      "input.name": !details.name && "Enter a name.",
      "input.schema":
        details.type === "CHANGE" &&
        schema.fields.every(({ keyOrder }) => keyOrder === undefined) &&
        "A change stream needs a primary key. Tick one or more fields.",
    });
    const { stream } = await mutate(CreateStreamDocument, {
      input: { ...details, ...storageInput(storage), schema: schemaInput(schema, details.type) },
    });
    await navigate(`/streams/${stream?.id}`);
  }

  return (
    <Page
      title="New data stream"
      parents={[{ label: "Streams", to: "/streams" }]}
      description="It carries typed records between connections and pipelines."
    >
      <Form onSubmit={create} dirty={draft.dirty} className="stack narrow">
        <Card>
          <Choice label="Type" name="input.type" options={types} {...draft.bind("type")} />
          <div className="columns">
            <TextField label="Name" name="input.name" autoFocus {...draft.bind("name")} />
            <FolderField {...draft.bind("folder")} />
          </div>
          <TextField label="Description" name="input.description" optional {...draft.bind("description")} />
        </Card>
        <Card title="Schema" description="Every record has these fields. One that does not fit is refused.">
          <SchemaEditor name="input.schema" type={details.type} {...draft.bind("schema")} />
        </Card>
        <Card title="Storage">
          <StorageFields {...draft.bind("storage")} />
        </Card>
        <div className="row">
          <SubmitButton disabledReason={useDenial("streams", "CONSULTED")}>Create stream</SubmitButton>
          <LinkButton to="/streams">Cancel</LinkButton>
        </div>
      </Form>
    </Page>
  );
}

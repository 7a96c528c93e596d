import { mutate } from "../../api/client";
import { confirmLoss } from "../../components/confirmLoss";
import { SaveBar } from "../../components/SaveBar";
import { editOf, emptySchema, schemaInput } from "../../components/schemaDraft";
import { SchemaEditor } from "../../components/SchemaEditor";
import { confirm } from "../../ui/confirm";
import { Form } from "../../ui/Form";
import { useDraft } from "../../ui/hooks";
import { Card } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { UpdateStreamDocument } from "../stream.gen";
import { useStream } from "../useStream";
import { storageDraft, StorageFields, storageInput } from "./Storage";

export function SchemaTab() {
  const { stream, denial } = useStream();
  const type = stream.type === "CHANGE" ? "CHANGE" : "APPEND";
  const draft = useDraft({
    version: stream.version,
    schema: stream.schema ? editOf(stream.schema) : emptySchema,
    storage: storageDraft(stream.retentionSeconds, stream.partitions),
  });

  async function save() {
    const { version, schema, storage } = draft.values;
    const input = { expectedVersion: version, schema: schemaInput(schema, type), ...storageInput(storage) };
    const removed = (stream.schema?.fields ?? [])
      .filter(({ name, kind }) => kind === "PHYSICAL" && !schema.fields.some((field) => field.savedName === name || field.name === name))
      .map(({ name }) => name);
    const body = "Readers no longer get the stored values. Restoring this version brings them back, while their records are retained.";
    if (removed.length > 0 && !(await confirm({ title: `Remove ${removed.join(", ")}?`, body, action: "Remove", danger: true }))) return;
    if (!(await confirmLoss("Save", (confirm) => mutate(UpdateStreamDocument, { id: stream.id, input: { ...input, confirm } })))) return;
    draft.reset();
    toast("The schema is saved.");
  }

  return (
    <Form onSubmit={save} dirty={draft.dirty}>
      <SaveBar draft={draft} denial={denial}>
        You can add a field or widen a type while data flows. A renamed field keeps its values. A change that would break stored records or
        anything attached is refused.
      </SaveBar>
      <Card title="Schema">
        <SchemaEditor name="input.schema" type={type} disabledReason={denial} {...draft.bind("schema")} />
      </Card>
      <Card title="Storage">
        <StorageFields disabled={Boolean(denial)} {...draft.bind("storage")} />
      </Card>
    </Form>
  );
}

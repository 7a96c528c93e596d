import { mutate } from "../../api/client";
import { SaveBar } from "../../components/SaveBar";
import { draftOf, emptySchema, schemaInput } from "../../components/schemaDraft";
import { SchemaEditor } from "../../components/SchemaEditor";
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
    schema: stream.schema ? draftOf(stream.schema) : emptySchema,
    storage: storageDraft(stream.retentionSeconds, stream.partitions),
  });

  async function save() {
    const { version, schema, storage } = draft.values;
    await mutate(UpdateStreamDocument, {
      id: stream.id,
      input: { expectedVersion: version, schema: schemaInput(schema, type), ...storageInput(storage) },
    });
    draft.reset();
    toast("The schema is saved.");
  }

  return (
    <Form onSubmit={save} dirty={draft.dirty}>
      <SaveBar draft={draft} denial={denial}>
        You can add a field or widen a type while data flows. A change that would break stored records or anything attached is refused.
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

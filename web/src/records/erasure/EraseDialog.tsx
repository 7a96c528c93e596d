import { useNavigate } from "react-router";
import { mutate } from "../../api/client";
import { refuse } from "../../api/operation";
import { openDialog } from "../../ui/Dialog";
import { Alert } from "../../ui/feedback";
import { TextField } from "../../ui/fields";
import { FormDialog } from "../../ui/FormDialog";
import { useDraft } from "../../ui/hooks";
import { EraseRecordDocument } from "./erasure.gen";

interface Subject {
  id: string;
  title: string;
}

/** Without a record it asks for a code, which may be that of a deleted one. */
export const openErase = (record?: Subject) => openDialog(() => <EraseDialog record={record} />);

function EraseDialog({ record }: { record?: Subject }) {
  const navigate = useNavigate();
  const { values, bind } = useDraft({ id: record?.id ?? "", confirmation: "" });

  async function erase() {
    refuse({
      id: !values.id && "Enter the record’s code or Id.",
      confirmation: values.confirmation.trim().toLowerCase() !== "erase" && "Type the word erase to go ahead.",
    });
    const { erasure } = await mutate(EraseRecordDocument, { id: values.id });
    await navigate(`/records/erasures?record=${erasure?.recordId}`);
  }

  return (
    <FormDialog title={record ? `Erase ${record.title}?` : "Erase a record"} action="Erase" danger onSubmit={erase}>
      {!record && (
        <TextField
          label="Code or Id"
          name="id"
          mono
          autoFocus
          placeholder="/Customer#crm:42"
          help="It can be that of a deleted record, whose history still has its values."
          {...bind("id")}
        />
      )}
      <ul className="stack tight">
        <li>Its values are purged from every version, data stream, pipeline, log and parked record.</li>
        <li>It is deleted from synchronized targets and sinks, even those that are not running.</li>
        <li>Imports and writes of it are refused until the erasure is lifted.</li>
        <li>You get a list of the copies that Sluice cannot reach, such as files, and of the linked records.</li>
      </ul>
      <Alert tone="warning">This cannot be undone.</Alert>
      <TextField label="Type “erase” to confirm" name="confirmation" autoFocus={Boolean(record)} {...bind("confirmation")} />
    </FormDialog>
  );
}

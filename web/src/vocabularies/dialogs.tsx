import { useState } from "react";
import { useNavigate } from "react-router";
import { mutate, request } from "../api/client";
import { useApi } from "../api/hooks";
import { Refusal, refuse } from "../api/operation";
import { useDenial } from "../api/session";
import { inFormWords, separators } from "../records/import/options";
import { Alert } from "../ui/feedback";
import { SelectField, TextField } from "../ui/fields";
import { formatCount, plural } from "../ui/format";
import { FormDialog } from "../ui/FormDialog";
import { useDraft } from "../ui/hooks";
import { TagsField } from "../ui/TagsField";
import { toast } from "../ui/toast";
import { keyTypes, typeLabel } from "./keyTypes";
import {
  ChangeKeyTypeDocument,
  type ChangeKeyTypeMutation,
  DeclareKeyDocument,
  type FieldType,
  KeyUsersDocument,
  VocabulariesDocument,
  type VocabularyKeyFragment,
} from "./vocabularies.gen";

const firstType = "TEXT" as FieldType;
const mostProblems = 5;

function TypeField(props: { value: FieldType; onChange: (type: FieldType) => void }) {
  const help = keyTypes.find(({ value }) => value === props.value)?.description;
  return <SelectField label="Type" name="type" options={keyTypes} help={help} {...props} />;
}

/** Without a vocabulary it asks for one, which may be new. */
export function AddKeyDialog({ vocabulary: given }: { vocabulary?: string }) {
  const navigate = useNavigate();
  const known = useApi(VocabulariesDocument, {}).data?.vocabularies.flatMap(({ keys }) => keys) ?? [];
  const { values, bind } = useDraft({ vocabulary: given ?? "", name: "", type: firstType });

  async function add() {
    const name = `${values.vocabulary.trim()}.${values.name.trim()}`;
    // declareKeys would change the type of a key that exists.
    const taken = known.some((key) => key.name.toLowerCase() === name.toLowerCase());
    refuse({
      vocabulary: !values.vocabulary.trim() && "Enter a vocabulary.",
      input: (!values.name.trim() && "Enter a name.") || (taken && "There is a key of this name."),
    });
    const { added } = await mutate(DeclareKeyDocument, { key: { name, type: values.type } });
    toast(`${name} is added.`);
    if (!given) await navigate(`/vocabularies/${encodeURIComponent(added[0]?.vocabulary ?? "")}`);
  }

  return (
    <FormDialog title={given ? `Add a key to ${given}` : "Add key"} action="Add" onSubmit={add}>
      {!given && (
        <TextField label="Vocabulary" name="vocabulary" autoFocus help="A new name makes a new vocabulary." {...bind("vocabulary")} />
      )}
      <TextField label="Name" name="input" autoFocus={Boolean(given)} {...bind("name")} />
      <TypeField {...bind("type")} />
    </FormDialog>
  );
}

/** Shows the first few values that do not convert, and counts the rest. */
function refusalOf({ misfitCount, userErrors }: ChangeKeyTypeMutation["declareKeys"]) {
  const problems = userErrors.map((problem) => ({ ...problem, message: inFormWords(problem.message) }));
  if (misfitCount <= mostProblems) return new Refusal(problems);
  const rest = { field: [], message: `And ${formatCount(misfitCount - mostProblems)} more. Nothing has changed.` };
  return new Refusal([...problems.slice(0, mostProblems), rest]);
}

export function ChangeTypeDialog({ field }: { field: VocabularyKeyFragment }) {
  const { values, bind } = useDraft({ type: field.type, dateFormat: "", decimalSeparator: "", nulls: [] as string[] });
  const { type, dateFormat, decimalSeparator, nulls } = values;
  // What the last dry run said. Submitting the same values again accepts it.
  const [told, setTold] = useState<{ about: string; notices: string[] }>();
  const about = JSON.stringify(values);
  const notices = told?.about === about ? told.notices : [];
  const { data } = useApi(KeyUsersDocument, { search: field.name }, { enabled: !useDenial("streams", "INFORMED") });
  const streams = data?.fields.find(({ name }) => name === field.name)?.streams ?? [];
  const readsText = field.type === "TEXT" && type !== "TEXT";
  const readsDates = readsText && (type === "DATE" || type === "DATETIME");
  const readsNumbers = readsText && (type === "INTEGER" || type === "NUMBER");

  async function change() {
    refuse({ type: type === field.type && "It has this type now. Choose another." });
    const variables = {
      key: { name: field.name, type },
      dateFormats: readsDates && dateFormat ? [dateFormat] : [],
      decimalSeparator: readsNumbers ? decimalSeparator : undefined,
      nulls,
    };
    const { declareKeys: rehearsal } = await request(ChangeKeyTypeDocument, { ...variables, dryRun: true, confirm: false });
    setTold({ about, notices: rehearsal.notices });
    if (rehearsal.userErrors.length > 0) throw refusalOf(rehearsal);
    const isNews = rehearsal.notices.some((notice) => !notices.includes(notice));
    refuse({ type: isNews && "Nothing has changed yet. Read the note below, and confirm." });
    await mutate(ChangeKeyTypeDocument, { ...variables, dryRun: false, confirm: notices.length > 0 });
    toast(`${field.name} now has the type ${typeLabel(type)}.`);
  }

  const action = notices.length > 0 ? "Change type anyway" : "Change type";
  return (
    <FormDialog title={`Change the type of ${field.name}`} action={action} onSubmit={change}>
      <TypeField {...bind("type")} />
      {readsDates && <TextField label="Date format" name="dateFormats" placeholder="From the values" {...bind("dateFormat")} />}
      {readsNumbers && <SelectField label="Decimal separator" name="decimalSeparator" options={separators} {...bind("decimalSeparator")} />}
      {readsText && <TagsField label="Texts that mean no value" name="nulls" help="Such as N/A. They are removed." {...bind("nulls")} />}
      <p className="muted">
        Every stored value is read as an import would read it, and writes wait meanwhile. If one does not fit, it is named and nothing
        changes.
      </p>
      {notices.length > 0 && (
        <Alert tone="warning" title="What the change does to the values">
          {notices.join(" ")}
        </Alert>
      )}
      {streams.length > 0 && (
        <Alert tone="warning" title={`${plural(streams.length, "stream")} will be reprocessed`}>
          {streams.map(({ name }) => name).join(", ")}
        </Alert>
      )}
    </FormDialog>
  );
}

import { ArrowDown, ArrowUp, Plus, Trash2 } from "lucide-react";
import { Button } from "../ui/Button";
import { ComboField } from "../ui/ComboField";
import { Checkbox, SelectField, TextField } from "../ui/fields";
import { FieldProblem } from "../ui/Form";
import { Disclosure } from "../ui/layout";
import { moved } from "../ui/lists";
import { PlainTable } from "../ui/PlainTable";
import type { SchemaFieldKind } from "./flow.gen";
import styles from "./components.module.css";
import { type DataStreamType, definitionName, type FieldDraft, newField, renamed, type SchemaDraft } from "./schemaDraft";

const types = Object.entries({
  STRING: "Text",
  "STRING NOT NULL": "Text that must be there",
  INT: "Whole number",
  BIGINT: "Large whole number",
  "DECIMAL(10, 2)": "Exact number",
  DOUBLE: "Approximate number",
  BOOLEAN: "True or false",
  DATE: "Day",
  "TIME(3)": "Time of day",
  "TIMESTAMP(3)": "Date and time",
  "TIMESTAMP_LTZ(3)": "Instant",
  BYTES: "Binary",
  "ARRAY<STRING>": "List",
  "MAP<STRING, STRING>": "Keys and values",
  "ROW<name STRING, amount INT>": "Nested fields",
}).map(([value, note]) => ({ value, note }));

const kinds = [
  { value: "PHYSICAL", label: "Physical" },
  { value: "COMPUTED", label: "Computed" },
  { value: "METADATA", label: "Metadata" },
] as const;

const firstDefinition: Record<SchemaFieldKind, string> = { PHYSICAL: "STRING", COMPUTED: "", METADATA: "timestamp" };
const metadataKeys = ["timestamp", "offset", "partition"].map((value) => ({ value, label: value }));

interface SchemaEditorProps {
  /** The path of the SchemaInput, such as `input.schema`. */
  name: string;
  type: DataStreamType;
  value: SchemaDraft;
  onChange: (schema: SchemaDraft) => void;
  disabledReason?: string;
}

export function SchemaEditor({ name, type, value, onChange, disabledReason }: SchemaEditorProps) {
  const { fields, watermark } = value;
  const disabled = Boolean(disabledReason);
  const keyName = type === "CHANGE" ? "Primary key" : "Partition key";
  const nextKeyOrder = Math.max(-1, ...fields.map((field) => field.keyOrder ?? -1)) + 1;
  const setFields = (fields: FieldDraft[]) => onChange({ ...value, fields });

  return (
    <div className="stack">
      <PlainTable
        label="Fields"
        headers={["Name", "Kind", "Type or expression", keyName, <span className="visually-hidden">Order and removal</span>]}
        className={styles.schema}
      >
        {fields.map((field, index) => {
          const path = `${name}.fields.${index}`;
          const set = (changes: Partial<FieldDraft>) => setFields(fields.with(index, { ...field, ...changes }));
          const definition = {
            hideLabel: true,
            name: `${path}.${definitionName(field)}`,
            disabled,
            value: field.definition,
            onChange: (definition: string) => set({ definition, metadataType: undefined }),
          };
          return (
            <tr key={index}>
              <td>
                <TextField
                  label="Field name"
                  hideLabel
                  name={path}
                  autoFocus={index > 0 && field === newField}
                  disabled={disabled}
                  value={field.name}
                  onChange={(name) => onChange(renamed(value, index, name))}
                />
              </td>
              <td>
                <SelectField
                  label="Kind"
                  hideLabel
                  disabled={disabled}
                  options={kinds}
                  value={field.kind}
                  onChange={(kind) => set({ kind, definition: firstDefinition[kind], keyOrder: undefined, metadataType: undefined })}
                />
              </td>
              <td>
                {field.kind === "PHYSICAL" && <ComboField label="Type" suggestions={types} {...definition} />}
                {field.kind === "COMPUTED" && <TextField label="Expression" mono placeholder="price * quantity" {...definition} />}
                {field.kind === "METADATA" && <SelectField label="Metadata key" options={metadataKeys} {...definition} />}
              </td>
              <td>
                {field.kind === "PHYSICAL" && (
                  <Checkbox
                    label={keyName}
                    hideLabel
                    disabled={disabled}
                    value={field.keyOrder !== undefined}
                    onChange={(on) => set({ keyOrder: on ? nextKeyOrder : undefined })}
                  />
                )}
              </td>
              <td>
                <div className="row snug">
                  <Button
                    variant="ghost"
                    icon={ArrowUp}
                    label="Move up"
                    disabledReason={disabledReason ?? (index === 0 && "It is the first")}
                    onPress={() => setFields(moved(fields, index, -1))}
                  />
                  <Button
                    variant="ghost"
                    icon={ArrowDown}
                    label="Move down"
                    disabledReason={disabledReason ?? (index === fields.length - 1 && "It is the last")}
                    onPress={() => setFields(moved(fields, index, 1))}
                  />
                  <Button
                    variant="ghost"
                    icon={Trash2}
                    label="Remove field"
                    disabledReason={disabledReason ?? (fields.length === 1 && "A schema needs a field")}
                    onPress={() => setFields(fields.toSpliced(index, 1))}
                  />
                </div>
              </td>
            </tr>
          );
        })}
      </PlainTable>
      <FieldProblem name={name} />
      <div className="row between">
        <Button icon={Plus} disabledReason={disabledReason} onPress={() => setFields([...fields, newField])}>
          Add field
        </Button>
        <p className="field-help">
          {type === "CHANGE"
            ? "The primary key identifies a row. Writing a row under a known key updates it."
            : "A partition key is optional. Records with equal keys keep their order."}
        </p>
      </div>
      <Disclosure title="Watermark" open={watermark.name !== "" || undefined}>
        <div className="columns">
          <SelectField
            label="Event time field"
            optional
            name={`${name}.watermark.name`}
            help="Pipelines need it to close time windows."
            disabled={disabled}
            options={[...new Set(["", watermark.name, ...fields.map((field) => field.name)])].map((value) => ({
              value,
              label: value || "None",
            }))}
            value={watermark.name}
            onChange={(name) => onChange({ ...value, watermark: { name, expression: name && `\`${name}\` - INTERVAL '5' SECOND` } })}
          />
          <TextField
            label="Watermark expression"
            mono
            name={`${name}.watermark`}
            help="The field, less how late a record may come."
            disabled={disabled || !watermark.name}
            value={watermark.expression}
            onChange={(expression) => onChange({ ...value, watermark: { ...watermark, expression } })}
          />
        </div>
      </Disclosure>
    </div>
  );
}

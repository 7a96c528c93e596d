import { Plus, Trash2 } from "lucide-react";
import { useFields } from "../../streams/definition/useFields";
import { Button } from "../../ui/Button";
import { Checkbox, SelectField, TextField } from "../../ui/fields";
import { FieldProblem } from "../../ui/Form";
import { Blank } from "../../ui/layout";
import { PlainTable } from "../../ui/PlainTable";
import { keyTypes } from "../../vocabularies/keyTypes";
import styles from "./import.module.css";
import { type ColumnRule, columnsWith, type EdgeRule, type FilePreview, type ImportOptions, takesDates, vocabularyOf } from "./options";

interface Props {
  preview: FilePreview;
  options: ImportOptions;
  onChange: (changes: Partial<ImportOptions>) => void;
}

const types = [{ value: "", label: "Automatic" }, ...keyTypes.map(({ value, label }) => ({ value: value.toLowerCase(), label }))];

/** A row for each of the file's columns: whether it is part of the key, and how its values are stored. */
export function Columns({ preview: { columns, rows }, options, onChange }: Props) {
  const { key, rules } = options;
  const fields = useFields();
  const typed = columnsWith("type", options, columns);
  const dated = columnsWith("dateFormat", options, columns);
  return (
    <PlainTable label="Columns" headers={["Key", "Column", "First values", "Stored as"]} className={styles.columns}>
      {columns.map((column, index) => {
        const rule = rules.get(column) ?? { type: "", dateFormat: "" };
        const setRule = (changed: ColumnRule) => onChange({ rules: new Map(rules).set(column, changed) });
        const known = fields.find(`${vocabularyOf(options)}.${column}`)?.type.toLowerCase();
        const examples = [...new Set(rows.map((row) => row[index]).filter(Boolean))].slice(0, 6).join(" · ");
        return (
          <tr key={index}>
            <td>
              <Checkbox
                label={`${column} is part of the key`}
                hideLabel
                value={key.includes(column)}
                onChange={(on) => onChange({ key: on ? [...key, column] : key.filter((other) => other !== column) })}
              />
            </td>
            <td className="strong">{column}</td>
            <td className="muted truncate">{examples || <Blank />}</td>
            <td>
              <div className="row top">
                {known && !rule.type ? (
                  <p className="grow" title="The vocabulary has this key. Its type can be changed there.">
                    {types.find(({ value }) => value === known)?.label} <span className="muted">(known key)</span>
                  </p>
                ) : (
                  <SelectField
                    label={`Type of ${column}`}
                    hideLabel
                    className="grow"
                    name={rule.type ? `input.columnTypes.${typed.indexOf(column)}` : undefined}
                    options={types}
                    value={rule.type}
                    onChange={(type) => setRule({ type, dateFormat: takesDates(type) ? rule.dateFormat : "" })}
                  />
                )}
                {(takesDates(rule.type || (known ?? "")) || rule.dateFormat) && (
                  <TextField
                    label={`Date format of ${column}`}
                    hideLabel
                    className="grow"
                    mono
                    name={rule.dateFormat ? `input.dateFormats.${dated.indexOf(column)}` : undefined}
                    placeholder="dd/MM/yyyy"
                    value={rule.dateFormat}
                    onChange={(dateFormat) => setRule({ ...rule, dateFormat })}
                  />
                )}
              </div>
            </td>
          </tr>
        );
      })}
    </PlainTable>
  );
}

/** The columns that hold the key of another record. */
export function Edges({ preview: { columns }, options: { edges }, onChange }: Props) {
  const choices = columns.map((value) => ({ value, label: value }));
  return (
    <>
      {edges.map((edge, index) => {
        const path = `input.edges.${index}`;
        const set = (changes: Partial<EdgeRule>) => onChange({ edges: edges.with(index, { ...edge, ...changes }) });
        return (
          <div key={index} className="stack tight" role="group" aria-label={`Edge ${index + 1}`}>
            <div className="row bottom">
              <div className="columns grow">
                <SelectField label="Column" options={choices} value={edge.column} onChange={(column) => set({ column })} />
                <TextField label="Edge type" placeholder="/ServedBy" value={edge.type} onChange={(type) => set({ type })} />
                <TextField
                  label="Leads to entity type"
                  placeholder="/Employee"
                  value={edge.farType}
                  onChange={(farType) => set({ farType })}
                />
              </div>
              <Button variant="ghost" icon={Trash2} label="Remove edge" onPress={() => onChange({ edges: edges.toSpliced(index, 1) })} />
            </div>
            <FieldProblem name={path} />
          </div>
        );
      })}
      <div className="row">
        <Button icon={Plus} onPress={() => onChange({ edges: [...edges, { column: columns[0] ?? "", type: "", farType: "" }] })}>
          Add edge
        </Button>
        <p className="field-help">An edge links each record to the one whose key is in a column.</p>
      </div>
    </>
  );
}

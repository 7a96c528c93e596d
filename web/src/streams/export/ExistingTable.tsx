import { Sparkles } from "lucide-react";
import { request } from "../../api/client";
import { Button } from "../../ui/Button";
import { Alert, Badge, Pending } from "../../ui/feedback";
import { Checkbox, Choice, SelectField } from "../../ui/fields";
import { plural, sentence } from "../../ui/format";
import { Card } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { useFields } from "../definition/useFields";
import { useStream } from "../useStream";
import { leavings, suggestMappings, useTargetTable } from "./existing";
import { type TableShapeFragment, type TargetChoiceFragment, UnmappedKeysDocument } from "./export.gen";
import type { ExportDraft } from "./useExportDraft";

interface Props {
  draft: ExportDraft;
  target: TargetChoiceFragment;
}

/** Returns a function that adds the suggested mappings to the draft, together with other changes. It tells how many it added. */
function useSuggestions(draft: ExportDraft) {
  const { stream } = useStream();
  const fields = useFields();
  return async (table: TableShapeFragment, changes: Partial<ExportDraft["values"]> = {}) => {
    const values = { ...draft.values, ...changes };
    const unmapped = (await request(UnmappedKeysDocument, { id: stream.id })).stream?.unmappedKeys ?? [];
    const inUse = [...unmapped, ...(stream.export?.mappings.map(({ source }) => source) ?? [])];
    const added = suggestMappings({ ...values, table, fields: fields.all, inUse });
    draft.set({ ...changes, mappings: [...values.mappings, ...added] });
    return added.length;
  };
}

/** Offers to write to a table that has the chosen name already, and has the settings for that. */
export function ExistingTableFields({ draft, target }: Props) {
  const { stream } = useStream();
  const { name, matchOn } = draft.values;
  const matches = matchOn.length > 0;
  const isOwn = stream.export?.matchOn.length === 0 && stream.status !== "NEW" && !draft.changed("target") && !draft.changed("name");
  const { table, error } = useTargetTable(target, name, matches || (!isOwn && target.canChange.allowed));
  const suggest = useSuggestions(draft);

  if (!matches) {
    if (!table) return null;
    const keys = table.uniqueKeys;
    // A key that the database numbers is seldom one that the records have.
    const key = keys.find((names) => table.columns.some((column) => names.includes(column.name) && column.required)) ?? keys[0];
    const start = () => suggest(table, { matchOn: key, mode: "SYNCHRONIZED", takeOver: false, edges: [], codes: false });
    return (
      <Alert title={`${target.name} has a table ${name} already`} action={key && <Button onPress={start}>Write to this table</Button>}>
        {key
          ? "Sluice can keep some of its columns up to date, and leave its other columns and rows alone. Or choose another name."
          : "It has no unique key, so records cannot find their rows in it. Add one, or choose another name."}
      </Alert>
    );
  }

  const keys = [matchOn, ...(table?.uniqueKeys ?? [])].map((names) => JSON.stringify(names));
  return (
    <>
      {error && <Alert tone="danger">{sentence(error.message)}</Alert>}
      <SelectField
        label="Match on"
        name="input.export.matchOn"
        help="A record finds its row by this unique key of the table."
        options={[
          ...[...new Set(keys)].map((value) => ({ value, label: (JSON.parse(value) as string[]).join(", ") })),
          { value: "[]", label: "Nothing: the stream makes its own table" },
        ]}
        value={JSON.stringify(matchOn)}
        onChange={(chosen) => draft.set({ matchOn: JSON.parse(chosen) as string[] })}
      />
      <Checkbox label="Insert a row for a record that has none" name="input.export.insert" {...draft.bind("insert")} />
      <Choice
        label="When a record leaves the stream, what becomes of its row?"
        name="input.export.onLeave"
        options={(["DELETE_OWN", "KEEP", "CLEAR", "DELETE"] as const).map((value) => ({ value, ...leavings[value] }))}
        {...draft.bind("onLeave")}
      />
    </>
  );
}

/** Lists the columns of the existing table, and what the stream does with each. */
export function ExistingColumns({ draft, target }: Props) {
  const { exportDenial } = useStream();
  const { name, matchOn, insert, mappings } = draft.values;
  const { table, error } = useTargetTable(target, name, true);
  const suggest = useSuggestions(draft);
  if (table === null) return <Alert tone="warning">{`${target.name} has no table ${name}.`}</Alert>;
  if (!table) return <Pending error={error} />;

  async function addSuggestions(shape: TableShapeFragment) {
    const count = await suggest(shape);
    toast(count > 0 ? `${plural(count, "mapping")} added.` : "No further column has a field of its name.");
  }

  function fate({ name, required }: TableShapeFragment["columns"][number]) {
    const source = mappings.find((mapping) => mapping.name === name)?.source;
    if (source) return matchOn.includes(name) ? `Matched with ${source}` : `Set to ${source}`;
    return matchOn.includes(name) || (required && insert) ? (
      <Badge tone="warning">Needs a mapping</Badge>
    ) : (
      <span className="muted">Left alone</span>
    );
  }

  return (
    <Card
      title={`Columns of ${name}`}
      description="Sluice writes only the mapped columns, and adds none."
      actions={
        <Button icon={Sparkles} disabledReason={exportDenial} onPress={() => addSuggestions(table)}>
          Suggest mappings
        </Button>
      }
    >
      <table className="plain-table" aria-label={`Columns of ${name}`}>
        <thead>
          <tr>
            <th>Column</th>
            <th>Type</th>
            <th>The stream</th>
          </tr>
        </thead>
        <tbody>
          {table.columns.map((column) => (
            <tr key={column.name}>
              <td className="strong">{column.name}</td>
              <td className="muted">{column.type}</td>
              <td>{fate(column)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}

import { useApi } from "../../api/hooks";
import { useDebounced } from "../../ui/hooks";
import type { FieldInfoFragment } from "../definition/definition.gen";
import type { OnLeave } from "../stream.gen";
import { type TableShapeFragment, type TargetChoiceFragment, TargetTableDocument } from "./export.gen";
import type { MappingDraft } from "./mappings";

export const leavings: Record<OnLeave, { label: string; description: string }> = {
  DELETE_OWN: { label: "Delete it if Sluice inserted it", description: "A row that was there before stays." },
  KEEP: { label: "Keep it", description: "It is no longer updated." },
  CLEAR: { label: "Clear its mapped columns", description: "They become null, apart from the key." },
  DELETE: { label: "Delete it", description: "Also a row that Sluice did not insert, with all that cascades from it." },
};

/** Reads the table of that name from the target. `table` is null if there is none, and undefined until that is known. */
export function useTargetTable(target: TargetChoiceFragment, name: string, wanted: boolean) {
  const settled = useDebounced(name);
  const enabled = wanted && target.connector.existingTables && settled !== "";
  const { data, error } = useApi(TargetTableDocument, { target: target.id, name: settled }, { enabled });
  if (settled !== name) return { table: undefined, error: null };
  return { table: enabled ? data?.target?.table : null, error };
}

/** Makes `LastName`, `last_name` and `Last name` the same. */
const bare = (name: string) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/**
 * The field that a column is named after, with or without its vocabulary. A key that the stream's records have comes first.
 * If several others fit, none is suggested, as a wrong guess would overwrite the column.
 */
function sourceFor(column: string, fields: FieldInfoFragment[], inUse: readonly string[]) {
  const fitting = fields
    .map(({ name }) => name)
    .filter((name) => [name, name.slice(name.indexOf(".") + 1)].map(bare).includes(bare(column)));
  const used = fitting.filter((name) => inUse.includes(name));
  const candidates = used.length > 0 ? used : fitting;
  return candidates.length === 1 ? candidates[0] : undefined;
}

interface Suggesting {
  table: TableShapeFragment;
  matchOn: readonly string[];
  insert: boolean;
  mappings: MappingDraft[];
  fields: FieldInfoFragment[];
  inUse: readonly string[];
}

/** A mapping for each unmapped column that has a field of its name. One that must be mapped and has none gets an empty source. */
export function suggestMappings({ table, matchOn, insert, mappings, fields, inUse }: Suggesting): MappingDraft[] {
  return table.columns.flatMap(({ name, required, writable }) => {
    const inKey = matchOn.includes(name);
    if (mappings.some((mapping) => mapping.name === name) || !(writable || inKey)) return [];
    const source = sourceFor(name, fields, inUse);
    return source || inKey || (required && insert) ? [{ source: source ?? "", name, type: "", added: true }] : [];
  });
}

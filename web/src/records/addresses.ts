import { type Filter, operatorNames, type Rule } from "../streams/definition/filter";

/** The page of the record with an Id or a code. */
export const recordAddress = (idOrCode: string) => `/records/${encodeURIComponent(idOrCode)}`;

/** The list of the records that a rule selects. */
export const recordsWhere = (rule: Rule) => `/records?${new URLSearchParams({ filter: JSON.stringify({ all: [rule] }) })}`;

function isFilter(value: unknown): value is Filter {
  if (typeof value !== "object" || value === null) return false;
  const { all, any, term, field, op, value: operands = [] } = value as Record<string, unknown>;
  if (term !== undefined) return typeof term === "string";
  const members = all ?? any;
  if (field === undefined) return Array.isArray(members) && members.every(isFilter);
  const areTexts = Array.isArray(operands) && operands.every((operand) => typeof operand === "string");
  return typeof field === "string" && typeof op === "string" && Object.hasOwn(operatorNames, op) && areTexts;
}

/** The filter in the list's address: null without one, and undefined if it is damaged. */
export function filterIn(parameter: string) {
  if (!parameter) return null;
  try {
    const parsed: unknown = JSON.parse(parameter);
    return isFilter(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

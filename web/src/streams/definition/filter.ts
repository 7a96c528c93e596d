import type { Operator } from "./definition.gen";

export interface Rule {
  field: string;
  op: Operator;
  value?: string[];
  caseSensitive?: boolean;
}

/** Matches if the term of this name does. */
export interface TermReference {
  term: string;
}

export type Group = { all: Filter[]; any?: never } | { any: Filter[]; all?: never };

/** A FilterInput, as the server gives it back. */
export type Filter = Rule | TermReference | Group;

export const newRule: Rule = { field: "", op: "EQUALS" };
export const newTermReference: TermReference = { term: "" };

export const operatorNames: Record<Operator, string> = {
  EQUALS: "equals",
  NOT_EQUALS: "does not equal",
  IN: "is one of",
  NOT_IN: "is none of",
  CONTAINS: "contains",
  NOT_CONTAINS: "does not contain",
  BEGINS_WITH: "begins with",
  NOT_BEGINS_WITH: "does not begin with",
  ENDS_WITH: "ends with",
  NOT_ENDS_WITH: "does not end with",
  GREATER: "is above",
  GREATER_OR_EQUAL: "is at least",
  LESS: "is below",
  LESS_OR_EQUAL: "is at most",
  BETWEEN: "is between",
  NOT_BETWEEN: "is not between",
  MATCHES: "matches pattern",
  NOT_MATCHES: "does not match",
  EXISTS: "has a value",
  NOT_EXISTS: "has no value",
  WITHIN_LAST: "is within the last",
  NOT_WITHIN_LAST: "is not within the last",
  WITHIN_NEXT: "is within the next",
  NOT_WITHIN_NEXT: "is not within the next",
};

export const filterOf = (stored: Record<string, unknown> | null) => stored as Filter | null;
export const isRule = (filter: Filter) => "field" in filter;
export const isTerm = (filter: Filter) => "term" in filter;
export const isGroup = (filter: Filter): filter is Group => !isRule(filter) && !isTerm(filter);
export const membersOf = (group: Group) => group.all ?? group.any;
export const groupOf = (kind: "all" | "any", members: Filter[]): Group => (kind === "all" ? { all: members } : { any: members });
const leavesOf = (filter: Filter | null): (Rule | TermReference)[] =>
  filter === null ? [] : isGroup(filter) ? membersOf(filter).flatMap(leavesOf) : [filter];
/** The filter's own rules, without those of its terms. */
export const rulesOf = (filter: Filter | null) => leavesOf(filter).filter(isRule);
export const termsOf = (filter: Filter | null) => leavesOf(filter).filter(isTerm);

/** Whether an operator's value is a length of time, such as `30d`. */
export const takesLength = (op: Operator) => op.includes("WITHIN_");

/** How many values an operator takes. */
export function arity(op: Operator) {
  if (op.endsWith("EXISTS")) return 0;
  if (op.endsWith("BETWEEN")) return 2;
  return op === "IN" || op === "NOT_IN" ? Infinity : 1;
}

export function hasItsValues({ op, value = [] }: Rule) {
  if (arity(op) === 2) return value.filter(Boolean).length === 2;
  return arity(op) === 0 || value.length > 0;
}

/** What is still to be filled in, by path, as `refuse` takes it. */
export function gapsIn(filter: Filter | null, path: string): Record<string, string | false> {
  if (filter === null) return {};
  if (isTerm(filter)) return { [`${path}.term`]: !filter.term && "Choose a term." };
  if (isRule(filter))
    return { [`${path}.field`]: !filter.field && "Choose a field.", [`${path}.value`]: !hasItsValues(filter) && "Enter a value." };
  const members = membersOf(filter).map((member, index) => gapsIn(member, `${path}.${filter.all ? "all" : "any"}.${index}`));
  return Object.fromEntries(members.flatMap((gaps) => Object.entries(gaps)));
}

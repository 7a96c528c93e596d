import { useMemo } from "react";
import { useApi } from "../../api/hooks";
import { useDenial } from "../../api/session";
import { type FieldInfoFragment, KnownFieldsDocument } from "./definition.gen";

export interface Fields {
  /** A record's own fields. */
  all: FieldInfoFragment[];
  /** The related fields that the existing edges offer. */
  related: FieldInfoFragment[];
  /** Names match ignoring case. */
  find: (name: string) => FieldInfoFragment | undefined;
  suggestions: { value: string; note: string }[];
}

/** Matches the name of a related field, such as `/ServedBy->employee.Email`. */
const relatedName = /^\/.+?(?<arrow>->|<-)./;

export const isRelated = (name: string) => relatedName.test(name);

export function describeField({ name, vocabulary, type }: FieldInfoFragment) {
  const arrow = relatedName.exec(name)?.groups?.arrow;
  const origin = arrow ? `Related, by an edge ${arrow === "->" ? "from" : "to"} this record` : (vocabulary ?? "Entity property");
  return `${origin} · ${type.toLowerCase()}`;
}

/** The entity properties, vocabulary keys and related fields. There are none for a user who may not read records. */
export function useFields(): Fields {
  const { data } = useApi(KnownFieldsDocument, {}, { enabled: !useDenial("records", "INFORMED") });
  return useMemo(() => {
    const all = data
      ? [...data.fields.filter(({ vocabulary }) => vocabulary === null), ...data.vocabularies.flatMap(({ keys }) => keys)]
      : [];
    const related = data?.relatedFields ?? [];
    const offered = [...all, ...related];
    const byName = new Map(offered.map((field) => [field.name.toLowerCase(), field]));
    return {
      all,
      related,
      find: (name) => byName.get(name.toLowerCase()),
      suggestions: offered.map((field) => ({ value: field.name, note: describeField(field) })),
    };
  }, [data]);
}

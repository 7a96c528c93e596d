import type { SchemaFieldKind, SchemaFragment } from "./flow.gen";

export interface FieldDraft {
  name: string;
  /** The name that a physical field is saved under. Its values follow it to a new one. */
  savedName?: string;
  kind: SchemaFieldKind;
  /** The type of a physical field, the expression of a computed one or the key of a metadata field. */
  definition: string;
  /** A metadata field's stored type, which is kept until its key changes. */
  metadataType?: string;
  /** Its place in the primary or partition key; undefined if it is not part of it. */
  keyOrder?: number;
}

/** A schema as SchemaEditor holds it. */
export interface SchemaDraft {
  fields: FieldDraft[];
  watermark: { name: string; expression: string };
}

/** A change stream has a primary key, and an append stream may have a partition key. */
export type DataStreamType = "APPEND" | "CHANGE";

export const newField: FieldDraft = { name: "", kind: "PHYSICAL", definition: "STRING" };
export const emptySchema: SchemaDraft = { fields: [newField], watermark: { name: "", expression: "" } };

export function draftOf(schema: SchemaFragment): SchemaDraft {
  const key = [...schema.primaryKey, ...schema.partitionKey];
  return {
    fields: schema.fields.map(({ name, kind, type, expression, key: metadataKey }) => ({
      name,
      kind,
      definition: expression ?? metadataKey ?? type,
      metadataType: kind === "METADATA" ? type : undefined,
      keyOrder: key.includes(name) ? key.indexOf(name) : undefined,
    })),
    watermark: schema.watermark ?? emptySchema.watermark,
  };
}

/** Is draftOf for an edit of a stream's own schema. */
export function editOf(schema: SchemaFragment): SchemaDraft {
  const draft = draftOf(schema);
  return { ...draft, fields: draft.fields.map((field) => (field.kind === "PHYSICAL" ? { ...field, savedName: field.name } : field)) };
}

/** Gives a field another name, also in the watermark. */
export function renamed({ fields, watermark }: SchemaDraft, index: number, name: string): SchemaDraft {
  const follows = watermark.name !== "" && name !== "" && fields.findIndex((field) => field.name === watermark.name) === index;
  const quoted = `\`${name.replaceAll("`", "``")}\``;
  return {
    fields: fields.map((field, at) => (at === index ? { ...field, name } : field)),
    watermark: follows ? { name, expression: watermark.expression.replace(/^((`[^`]*`)+|[^\s-]+)/, () => quoted) } : watermark,
  };
}

const definedBy = { PHYSICAL: "type", COMPUTED: "expression", METADATA: "key" } as const;

/** The name in a SchemaFieldInput of a field's `definition`. */
export const definitionName = (field: FieldDraft) => definedBy[field.kind];

export function schemaInput({ fields, watermark }: SchemaDraft, type: DataStreamType) {
  const key = fields
    .filter((field) => field.keyOrder !== undefined)
    .sort((a, b) => (a.keyOrder ?? 0) - (b.keyOrder ?? 0))
    .map((field) => field.name);
  return {
    fields: fields.map((field) => ({
      name: field.name,
      renamedFrom: field.savedName === field.name ? undefined : field.savedName,
      type: field.metadataType,
      [definitionName(field)]: field.definition,
    })),
    [type === "CHANGE" ? "primaryKey" : "partitionKey"]: key,
    watermark: watermark.name ? { name: watermark.name, expression: watermark.expression || watermark.name } : null,
  };
}

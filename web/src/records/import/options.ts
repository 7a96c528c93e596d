import type { ImportInput, PreviewImportMutation } from "./import.gen";

export type FilePreview = Pick<PreviewImportMutation["previewImport"], "columns" | "rows">;

export const defaultReading = { format: "", delimiter: "", quotes: "", encoding: "", sheet: "", headerRow: "" };

/** How to read a file. What is empty is left to the server. */
export type Reading = typeof defaultReading;

export interface ColumnRule {
  /** Empty for the key's own type, or the one that follows from the file. */
  type: string;
  dateFormat: string;
}

export interface EdgeRule {
  column: string;
  type: string;
  farType: string;
}

export const separators = [
  { value: "", label: "From the values" },
  { value: ".", label: "Point, as in 1,234.50" },
  { value: ",", label: "Comma, as in 1.234,50" },
];

export type Leniency = "refuse" | "skip" | "blank";

export interface ImportOptions {
  entityType: string;
  key: string[];
  name: string;
  origin: string;
  vocabulary: string;
  rules: Map<string, ColumnRule>;
  edges: EdgeRule[];
  nulls: string[];
  decimalSeparator: string;
  summaryRows: string;
  hidden: string;
  savedValues: boolean;
  leniency: Leniency;
  keepExisting: boolean;
  snapshot: boolean;
  force: boolean;
}

/** The key of each of the preview's rows; undefined where a part of it is empty. */
export function keysIn({ columns, rows }: FilePreview, key: string[]) {
  return rows.map((row) => {
    const parts = key.map((column) => row[columns.indexOf(column)]);
    return parts.every(Boolean) ? parts.join("|") : undefined;
  });
}

export function identifies(preview: FilePreview, key: string[]) {
  const keys = keysIn(preview, key);
  return !keys.includes(undefined) && new Set(keys).size === keys.length;
}

/** Options to start from, with the key and the name where a header suggests them. */
export function suggestedOptions(preview: FilePreview = { columns: [], rows: [] }): ImportOptions {
  const key = preview.columns.find((column) => /id$/i.test(column));
  return {
    entityType: "",
    key: key !== undefined && identifies(preview, [key]) ? [key] : [],
    name: preview.columns.find((column) => /^(name|title)$/i.test(column)) ?? "",
    origin: "",
    vocabulary: "",
    rules: new Map(),
    edges: [],
    nulls: [],
    decimalSeparator: "",
    summaryRows: "",
    hidden: "",
    savedValues: false,
    leniency: "refuse",
    keepExisting: false,
    snapshot: false,
    force: false,
  };
}

export const typeName = (typed: string) => `/${typed.trim().replace(/^\//, "")}`;
export const vocabularyOf = ({ vocabulary, entityType }: ImportOptions) =>
  vocabulary || (entityType.trim().split("/").at(-1) ?? "").toLowerCase();
export const takesDates = (type: string) => type === "date" || type === "datetime";

export function readingInput({ format, delimiter, quotes, encoding, sheet, headerRow }: Reading) {
  return {
    format: format || undefined,
    delimiter: delimiter || undefined,
    quotes: quotes || undefined,
    encoding: encoding || undefined,
    sheet: sheet || undefined,
    headerRow: /^\d{1,9}$/.test(headerRow) ? Number(headerRow) : undefined,
  };
}

/** The columns that have a type or a date format, in the order of the input's lists. */
export const columnsWith = (part: keyof ColumnRule, { rules }: ImportOptions, columns: string[]) =>
  columns.filter((column) => rules.get(column)?.[part]);

export function importInput(options: ImportOptions, reading: Reading, columns: string[]): ImportInput {
  const { key, nulls, keepExisting, snapshot, leniency, rules } = options;
  const listed = (part: keyof ColumnRule) => columnsWith(part, options, columns).map((column) => `${column}=${rules.get(column)?.[part]}`);
  return {
    ...readingInput(reading),
    ...{ key, nulls, keepExisting, snapshot },
    entityType: typeName(options.entityType),
    name: options.name || undefined,
    origin: options.origin || undefined,
    vocabulary: options.vocabulary || undefined,
    decimalSeparator: options.decimalSeparator || undefined,
    summaryRows: options.summaryRows || undefined,
    hidden: options.hidden || undefined,
    savedValues: options.savedValues,
    columnTypes: listed("type"),
    dateFormats: listed("dateFormat"),
    edges: options.edges.map(({ column, type, farType }) => `${column}=${typeName(type)}:${typeName(farType)}`),
    skipBadRows: leniency !== "refuse",
    nullBadCells: leniency === "blank",
    force: snapshot && options.force,
  };
}

const optionNames: Partial<Record<string, string>> = {
  "--skip-bad-rows": "Skip bad rows",
  "--bad-cells null": "Ignore bad cells",
  "--null": "Texts that mean no value",
  "--date-format": "Date format",
  "--decimal-separator": "Decimal separator",
  "--column-type": "Stored as",
  "--force": "Allow more than 10% to be missing",
  "--encoding": "Encoding",
  "--delimiter": "Delimiter",
  "--header-row": "Header row",
  "--quotes": "Quotes",
  "--summary-rows": "Rows of totals or units",
  "--hidden": "Hidden rows and columns",
  "--saved-values": "Take a workbook’s saved values",
  "--edge": "Edges",
  "--sheet": "Sheet",
  "--format": "Format",
  "--key": "Key",
};

/** The server's messages name the command line's flags. This names the form's fields in their place. */
export const inFormWords = (message: string) =>
  message
    // The words before these are already the fields' names.
    .replaceAll(/ with (--null|--bad-cells null|--skip-bad-rows)/g, "")
    .replaceAll(/\bpass (?=--)/g, "use ")
    .replaceAll(/--bad-cells null|--[a-z-]+/g, (flag) => (optionNames[flag] ? `“${optionNames[flag]}”` : flag));

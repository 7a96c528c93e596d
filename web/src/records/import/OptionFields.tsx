import { ComboField } from "../../ui/ComboField";
import { Checkbox, Choice, SelectField, TextField } from "../../ui/fields";
import type { useDraft } from "../../ui/hooks";
import { Disclosure } from "../../ui/layout";
import { TagsField } from "../../ui/TagsField";
import { type ImportOptions, type Reading, separators, vocabularyOf } from "./options";

const formats = Object.entries({
  "": "From the file’s name",
  csv: "CSV",
  tsv: "TSV",
  json: "JSON",
  jsonl: "JSON Lines",
  xlsx: "Excel",
}).map(([value, label]) => ({ value, label }));

const encodings = [
  { value: "windows-1252", note: "Western European" },
  { value: "windows-1250", note: "Central European" },
  { value: "windows-1251", note: "Cyrillic" },
  { value: "shift_jis", note: "Japanese" },
];

const quoteChoices = [
  { value: "", label: "Enclose values, ask if in doubt" },
  { value: "enclose", label: "Enclose" },
  { value: "text", label: "Text" },
];

export function ReadingFields({ bind }: ReturnType<typeof useDraft<Reading>>) {
  return (
    <div className="columns">
      <SelectField label="Format" name="input.format" options={formats} {...bind("format")} />
      <ComboField label="Encoding" name="input.encoding" placeholder="UTF-8" suggestions={encodings} {...bind("encoding")} />
      <TextField label="Delimiter" name="input.delimiter" placeholder="From the header" {...bind("delimiter")} />
      <SelectField label="Quotes" name="input.quotes" options={quoteChoices} {...bind("quotes")} />
      <TextField label="Header row" name="input.headerRow" inputMode="numeric" placeholder="Found by itself" {...bind("headerRow")} />
      <TextField label="Sheet" name="input.sheet" placeholder="A workbook’s only sheet" {...bind("sheet")} />
    </div>
  );
}

const leniencies = [
  { value: "refuse", label: "Store nothing", description: "The file is taken whole or not at all. Its problems are listed." },
  { value: "skip", label: "Skip bad rows", description: "The good rows are stored, and the others are listed." },
  {
    value: "blank",
    label: "Ignore bad cells",
    description: "A row is kept, and where a cell does not fit, the stored value stays. Other bad rows are skipped.",
  },
] as const;

const summaryChoices = [
  { value: "", label: "Leave out clear ones, ask about others" },
  { value: "skip", label: "Skip" },
  { value: "keep", label: "Keep" },
];

const hiddenChoices = [
  { value: "", label: "Ask" },
  { value: "skip", label: "Skip" },
  { value: "keep", label: "Keep" },
];

export function OptionFields({ bind, values }: ReturnType<typeof useDraft<ImportOptions>>) {
  return (
    <>
      <Choice label="If the file has problems" options={leniencies} {...bind("leniency")} />
      <Disclosure title="More options">
        <div className="columns">
          <TextField
            label="Origin"
            name="input.origin"
            placeholder="import"
            help="The system that the file comes from. It is part of each record’s code."
            {...bind("origin")}
          />
          <TextField
            label="Vocabulary"
            name="input.vocabulary"
            placeholder={vocabularyOf(values)}
            help="The prefix of the keys that the columns fill."
            {...bind("vocabulary")}
          />
          <SelectField label="Decimal separator" name="input.decimalSeparator" options={separators} {...bind("decimalSeparator")} />
        </div>
        <div className="columns">
          <SelectField label="Rows of totals or units" name="input.summaryRows" options={summaryChoices} {...bind("summaryRows")} />
          <SelectField label="Hidden rows and columns" name="input.hidden" options={hiddenChoices} {...bind("hidden")} />
        </div>
        <Checkbox
          label="Take a workbook’s saved values"
          help="Even where a cell may show something else, as a formula that was never calculated does."
          {...bind("savedValues")}
        />
        <TagsField label="Texts that mean no value" name="input.nulls" help="Such as N/A. Letter case counts." {...bind("nulls")} />
        <Checkbox
          label="Keep stored values where a cell is empty"
          help="Otherwise an empty cell removes the record’s value."
          {...bind("keepExisting")}
        />
        <Checkbox
          label="The file is a complete snapshot"
          help="Records of this type and origin that the file lacks lose its vocabulary’s values, and are deleted if none remain."
          {...bind("snapshot")}
        />
        {values.snapshot && (
          <Checkbox
            label="Allow more than 10% to be missing"
            help="Otherwise such a file is taken for incomplete, and nothing is stored."
            {...bind("force")}
          />
        )}
      </Disclosure>
    </>
  );
}

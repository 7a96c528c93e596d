import { ScanSearch } from "lucide-react";
import { SchemaEditor } from "../../components/SchemaEditor";
import { Button } from "../../ui/Button";
import { Alert } from "../../ui/feedback";
import { Choice, SelectField } from "../../ui/fields";
import { sentence } from "../../ui/format";
import { Card } from "../../ui/layout";
import type { StepProps } from "./draft";
import { tableOf, type Trial } from "./useTrial";

const types = [
  { value: "APPEND", label: "Append stream", description: "Independent records. Each is added, and none changes." },
  { value: "CHANGE", label: "Change stream", description: "Inserts, updates and deletes of rows, by a primary key." },
] as const;

export function SchemaStep({ kind, draft, trial }: StepProps & { trial: Trial }) {
  const { streamName, streamType, settings } = draft.values;
  const { found, problems = [] } = trial;
  const tables = found.map(tableOf);
  return (
    <Card
      title={`The schema of ${streamName}`}
      description={found.length === 1 ? "These fields were read from the source." : "Every record has these fields."}
      actions={
        kind.scans && (
          <Button icon={ScanSearch} onPress={trial.scan}>
            Scan the source
          </Button>
        )
      }
    >
      {kind.scans && problems.length > 0 && (
        <Alert tone="warning" title="The source did not tell its fields">
          {problems.map(({ message }, index) => (
            <p key={index}>{sentence(message)}</p>
          ))}
          <p>Enter them here, or go back and change the settings.</p>
        </Alert>
      )}
      {found.length > 1 && (
        <SelectField
          label="Table"
          help="The stream gets its columns and its primary key."
          options={[{ value: "", label: "Choose one", disabled: true }, ...tables.map((value) => ({ value, label: value }))]}
          value={tables.find((table) => table === settings.table) ?? ""}
          onChange={(table) => {
            const chosen = found[tables.indexOf(table)];
            if (chosen) trial.adopt(chosen);
          }}
        />
      )}
      <Choice label="Stream type" options={types} {...draft.bind("streamType")} />
      <SchemaEditor name="input.schema" type={streamType} {...draft.bind("schema")} />
    </Card>
  );
}

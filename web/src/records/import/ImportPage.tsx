import { useState } from "react";
import { useNavigate } from "react-router";
import { upload } from "../../api/client";
import { problemsOf, refuse } from "../../api/operation";
import { useDenial } from "../../api/session";
import { LinkButton } from "../../ui/Button";
import { confirm } from "../../ui/confirm";
import { DataTable } from "../../ui/DataTable";
import { Alert, Denied, Loading, Progress } from "../../ui/feedback";
import { Checkbox, SelectField, TextField } from "../../ui/fields";
import { FieldProblem, Form, SubmitButton } from "../../ui/Form";
import { formatBytes, plural, sentence } from "../../ui/format";
import { useDraft, useSearchParam } from "../../ui/hooks";
import { Card, Disclosure, Null, Page } from "../../ui/layout";
import { Columns, Edges } from "./Columns";
import { FileField } from "./FileField";
import { ImportRecordsDocument } from "./import.gen";
import styles from "./import.module.css";
import { ImportRun } from "./ImportRun";
import { OptionFields, ReadingFields } from "./OptionFields";
import {
  defaultReading,
  type FilePreview,
  identifies,
  importInput,
  type ImportOptions,
  inFormWords,
  keysIn,
  suggestedOptions,
  typeName,
} from "./options";
import { useFilePreview } from "./useFilePreview";

const mostBytes = 2 * 2 ** 30;

export default function ImportPage() {
  const navigate = useNavigate();
  const denial = useDenial("records", "CONSULTED");
  // The run shares this page, so that the file and the options are still there if it fails.
  const [run] = useSearchParam("run");
  const [checkOnly] = useSearchParam("check");
  const [entityType] = useSearchParam("type");
  const [file, setFile] = useState<File>();
  const [sent, setSent] = useState<number>();
  const [dryRun, setDryRun] = useState(false);
  const reading = useDraft(defaultReading);
  const { data: preview, error } = useFilePreview(file, reading.values);
  const draft = useDraft(suggestedOptions(preview));
  const columns = preview?.columns ?? [];
  const garbled = preview?.rows.some((row) => row.some((cell) => cell?.includes("\uFFFD"))) ?? false;
  // Another file, or another way to read it, may lack columns that were chosen before.
  const options: ImportOptions = {
    ...draft.values,
    key: draft.values.key.filter((column) => columns.includes(column)),
    name: columns.includes(draft.values.name) ? draft.values.name : "",
    edges: draft.values.edges.filter(({ column }) => columns.includes(column)),
  };

  async function start(file: File, dryRun: boolean) {
    refuse({
      "input.entityType": !options.entityType.trim() && "Say what kind of thing a row is, such as /Customer.",
      "input.key": options.key.length === 0 && "Tick the column, or the columns, that identify a record.",
      file: file.size > mostBytes && "The file is larger than the 2 GiB that an import takes. Split it.",
    });
    const input = { ...importInput(options, reading.values, columns), dryRun };
    if (options.snapshot && !dryRun && !(await confirmSnapshot(input.entityType))) return;
    setSent(0);
    const started = await upload(ImportRecordsDocument, { file, input }, setSent).finally(() => setSent(undefined));
    await navigate(`?${new URLSearchParams({ run: started.import?.id ?? "", type: input.entityType, ...(dryRun && { check: "1" }) })}`);
  }

  function startOver() {
    setFile(undefined);
    setDryRun(false);
    reading.reset();
    draft.reset();
    return navigate(".");
  }

  return (
    <Page
      title="Import a file"
      parents={[{ label: "Records", to: "/records" }]}
      description="Each row becomes a golden record, or updates the one with its key. The whole file is checked before any of it is stored."
    >
      {run ? (
        <ImportRun
          key={run}
          id={run}
          entityType={entityType}
          checkOnly={Boolean(checkOnly)}
          onEdit={file && (() => navigate("."))}
          onImport={file && (() => start(file, false))}
          onStartOver={startOver}
        />
      ) : denial ? (
        <Denied reason={denial} />
      ) : (
        <Form onSubmit={() => file && start(file, dryRun)} dirty={draft.dirty} className={`stack ${styles.form}`}>
          <FileField file={file} onChange={setFile} />
          {file && (
            <Card title="First rows" description="Check that the columns are read as you expect.">
              {error ? <Unreadable error={error} /> : preview ? <FirstRows preview={preview} /> : <Loading />}
              {garbled && <Alert tone="warning">Some letters could not be read. Choose the file’s encoding below.</Alert>}
              <Disclosure title="How the file is read" open={Boolean(error) || garbled || reading.dirty || undefined}>
                <ReadingFields {...reading} />
              </Disclosure>
            </Card>
          )}
          {file && preview && (
            <>
              <Card title="Records" description="Say what the rows are, and tick the column that tells them apart.">
                <div className="columns">
                  <TextField
                    label="Entity type"
                    name="input.entityType"
                    placeholder="/Customer"
                    help="The kind of thing that a row is."
                    {...draft.bind("entityType")}
                  />
                  <SelectField
                    label="Name column"
                    name="input.name"
                    optional
                    help="What records are called in lists and searches."
                    options={["", ...columns].map((value) => ({ value, label: value || "None" }))}
                    {...draft.bind("name")}
                    value={options.name}
                  />
                </div>
                <Columns preview={preview} options={options} onChange={draft.set} />
                {options.key.length === 0 ? <FieldProblem name="input.key" /> : <KeyNote preview={preview} options={options} />}
                <Edges preview={preview} options={options} onChange={draft.set} />
              </Card>
              <Card title="Options">
                <OptionFields {...draft} />
              </Card>
              <div className={`row wrap ${styles.footer}`}>
                <SubmitButton>{dryRun ? "Check" : "Import"}</SubmitButton>
                <LinkButton to="/records">Cancel</LinkButton>
                <Checkbox label="Only check the file, and store nothing" value={dryRun} onChange={setDryRun} />
                {sent !== undefined && (
                  <div className="grow">
                    <Progress
                      label="Uploading"
                      done={sent}
                      total={1}
                      text={`${formatBytes(sent * file.size)} of ${formatBytes(file.size)}`}
                    />
                  </div>
                )}
              </div>
            </>
          )}
        </Form>
      )}
    </Page>
  );
}

const confirmSnapshot = (entityType: string) =>
  confirm({
    title: "Import as a complete snapshot?",
    body: `${entityType} records that the file lacks lose its values, and are deleted if none remain. Streams pass that on to their targets.`,
    action: "Import snapshot",
    danger: true,
  });

function Unreadable({ error }: { error: Error }) {
  return (
    <Alert tone="danger" title="The file cannot be read like this">
      {problemsOf(error).map(({ message }, index) => (
        <p key={index}>{sentence(inFormWords(message))}</p>
      ))}
    </Alert>
  );
}

function FirstRows({ preview: { columns, rows } }: { preview: FilePreview }) {
  return (
    <div className={styles.rows}>
      <DataTable
        label="First rows"
        list={{ rows }}
        empty={<p className="muted">The file has {plural(columns.length, "column")} and no rows.</p>}
        columns={columns.map((header, index) => ({ header, cell: (row: (string | null)[]) => row[index] ?? <Null /> }))}
      />
    </div>
  );
}

function KeyNote({ preview, options: { key, entityType, origin } }: { preview: FilePreview; options: ImportOptions }) {
  if (!identifies(preview, key)) {
    return (
      <Alert tone="warning" title="This key does not tell the first rows apart">
        Rows with the same key are merged into one record, and a row with an empty key is a bad row.
      </Alert>
    );
  }
  const [first] = keysIn(preview, key);
  if (!first || !entityType.trim()) return null;
  return (
    <p className="muted">
      The first record gets the code <code>{`${typeName(entityType)}#${origin || "import"}:${first}`}</code>.
    </p>
  );
}

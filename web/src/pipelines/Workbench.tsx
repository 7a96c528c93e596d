import { CircleAlert, CircleCheck, LoaderCircle } from "lucide-react";
import { type ReactNode, useId, useRef } from "react";
import { useApi } from "../api/hooks";
import { DataStreamsDocument } from "../flows/flows.gen";
import { SchemaSummary } from "../flows/SchemaSummary";
import { Preview } from "../components/Preview";
import { Button } from "../ui/Button";
import { Badge } from "../ui/feedback";
import { type FieldProps, TextField } from "../ui/fields";
import { useFieldProblem } from "../ui/Form";
import { sentence } from "../ui/format";
import { useDebounced } from "../ui/hooks";
import { Card } from "../ui/layout";
import { firstStatement, quoted } from "./dialect";
import { CheckPipelineDocument, type CheckPipelineQuery, PipelinePreviewDocument } from "./pipelines.gen";
import styles from "./pipelines.module.css";
import { SqlEditor, type SqlEditorHandle } from "./SqlEditor";
import { StreamBrowser } from "./StreamBrowser";

type Check = CheckPipelineQuery["checkPipeline"];

interface WorkbenchProps {
  draft: { bind: (key: "name" | "description" | "sql") => Pick<FieldProps<string>, "value" | "onChange"> };
  denial?: string;
  /** The buttons that save. */
  actions: ReactNode;
}

const noProblems: Check["problems"] = [];

/** The fields of a pipeline's form: the editor, with the server's verdict on each pause, the streams to read, and a preview. */
export function Workbench({ draft, denial, actions }: WorkbenchProps) {
  const { value: sql, onChange } = draft.bind("sql");
  const editor = useRef<SqlEditorHandle>(null);
  const verdictId = useId();
  const refusal = useFieldProblem("input.sql");
  const streams = useApi(DataStreamsDocument, {}).data?.streams.nodes ?? [];
  const blank = sql.trim() === "";
  const settled = useDebounced(sql, 350);
  const { data, error, isPlaceholderData } = useApi(
    CheckPipelineDocument,
    { sql: settled },
    { enabled: settled.trim() !== "", keepPrevious: true },
  );
  const latest = blank ? undefined : data?.checkPipeline;
  const check = settled === sql && !isPlaceholderData ? latest : undefined;
  const problem = check?.problems[0];
  const failure = refusal.message ?? (error && settled === sql ? sentence(error.message) : undefined);
  const disabled = Boolean(denial);
  const change = (sql: string) => {
    refusal.dismiss();
    onChange(sql);
  };

  return (
    <>
      <div className="row top">
        <div className="columns grow">
          <TextField label="Name" name="input.name" disabled={disabled} {...draft.bind("name")} />
          <TextField label="Description" name="input.description" optional disabled={disabled} {...draft.bind("description")} />
        </div>
        <div className={`row fixed ${styles.actions}`}>{actions}</div>
      </div>
      <div className="with-aside">
        <div className="stack">
          <div className={styles.frame}>
            <SqlEditor
              ref={editor}
              value={sql}
              onChange={change}
              problems={blank ? noProblems : check?.problems}
              streams={streams}
              readOnly={disabled}
              attributes={{
                "aria-label": "SQL",
                "aria-describedby": verdictId,
                "aria-invalid": String(Boolean(problem ?? failure)),
                tabindex: "0",
              }}
            />
            <div
              id={verdictId}
              className={styles.verdict}
              role="status"
              data-tone={problem || failure ? "danger" : check ? "success" : "neutral"}
            >
              {problem ? (
                <>
                  <CircleAlert />
                  <p className="grow">{sentence(problem.message)}</p>
                  <Button small onPress={() => editor.current?.goTo(problem)}>
                    Line {problem.line}, column {problem.column}
                  </Button>
                </>
              ) : failure ? (
                <>
                  <CircleAlert />
                  <p>{failure}</p>
                </>
              ) : check ? (
                <>
                  <CircleCheck />
                  <p>{describe(check)}</p>
                </>
              ) : blank ? (
                <p>Start from one of the streams, or just type. Ctrl+Space suggests names.</p>
              ) : (
                <>
                  <LoaderCircle className="spin" />
                  <p>Checking…</p>
                </>
              )}
            </div>
          </div>
          <Preview
            subscription={PipelinePreviewDocument}
            variables={(start) => ({ sql, start })}
            disabledReason={blank ? "Write a statement first." : problem && !check.schema && "Correct the statement first."}
          />
        </div>
        <div className="stack">
          <StreamBrowser
            streams={streams}
            denial={denial}
            onInsert={(name) => editor.current?.insert(quoted(name))}
            onStartFrom={blank ? (stream) => editor.current?.insert(firstStatement(stream)) : undefined}
          />
          {latest?.schema && (
            <Card
              title="Result"
              description={latest.output}
              actions={latest.output !== null && !latest.outputExists && <Badge tone="info">New stream</Badge>}
            >
              <SchemaSummary label="Result" schema={latest.schema} />
            </Card>
          )}
        </div>
      </div>
    </>
  );
}

function describe({ inputs, output, outputExists, schema }: Check) {
  const reads = `It reads ${new Intl.ListFormat("en").format(inputs) || "no stream"}`;
  if (output === null) return `${reads}. You can preview it; to save it, put INSERT INTO and a stream’s name before it.`;
  if (outputExists) return `${reads}, and writes ${output}.`;
  return `${reads}. Saving creates the ${schema?.primaryKey.length ? "change" : "append"} stream ${output} for its result.`;
}

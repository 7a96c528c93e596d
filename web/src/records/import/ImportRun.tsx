import { useState } from "react";
import { useApi } from "../../api/hooks";
import { Button, LinkButton } from "../../ui/Button";
import { DataTable } from "../../ui/DataTable";
import { Alert, NotFound, Pending, Progress } from "../../ui/feedback";
import { formatCount, formatDuration, plural, sentence } from "../../ui/format";
import { Blank, Card, Stat } from "../../ui/layout";
import { recordsWhere } from "../addresses";
import { ImportRunDocument, type ImportRunQuery } from "./import.gen";
import { inFormWords } from "./options";

type Run = NonNullable<ImportRunQuery["recordImport"]>;

interface ImportRunProps {
  id: string;
  entityType: string;
  checkOnly: boolean;
  /** These two need the file, which is gone after a reload. */
  onEdit?: () => unknown;
  onImport?: () => unknown;
  onStartOver: () => unknown;
}

/** The progress of an import, and then its result. */
export function ImportRun({ id, entityType, checkOnly, onEdit, onImport, onStartOver }: ImportRunProps) {
  const [over, setOver] = useState(false);
  const { data, error } = useApi(ImportRunDocument, { id }, { poll: !over && 400 });
  if (!data) return <Pending error={error} />;
  const run = data.recordImport;
  if (!over && run?.finishedAt !== null) setOver(true);
  if (!run) return <NotFound what="import" back="/records" />;

  if (run.finishedAt === null) {
    const storing = run.state === "STORING";
    return (
      <Card title={run.fileName} description="You can leave this page. The import goes on, and this address shows how it went.">
        <Progress
          label={storing ? "Storing the records" : "Checking the file"}
          done={run.done}
          total={run.total}
          text={storing ? `${formatCount(run.done)} of ${formatCount(run.total)}` : undefined}
        />
      </Card>
    );
  }

  const failed = run.state === "FAILED";
  const took = formatDuration(Math.max((Date.parse(run.finishedAt) - Date.parse(run.startedAt)) / 1000, 1));
  return (
    <div className="stack">
      {failed ? (
        <Alert tone="danger" title={`${run.fileName} ${checkOnly ? "did not pass the check" : "could not be imported"}`}>
          {sentence(inFormWords(run.error ?? ""))}
        </Alert>
      ) : (
        <Alert
          tone={run.problemCount > 0 ? "warning" : "success"}
          title={`${run.fileName} ${checkOnly ? "can be imported" : "is imported"}`}
        >
          {plural(run.rows, "row")} read in {took}
          {run.problemCount > 0 && `, with ${plural(run.problemCount, "problem")}`}. {checkOnly && "Nothing has been stored."}
        </Alert>
      )}
      {!checkOnly && (!failed || run.created + run.updated > 0) && (
        <div className="stats">
          <Stat label="Created" value={formatCount(run.created)} />
          <Stat label="Updated" value={formatCount(run.updated)} />
          <Stat label="Unchanged" value={formatCount(run.unchanged)} />
          <Stat label="Deleted" value={formatCount(run.deleted)} />
          <Stat label="Skipped" value={formatCount(run.skipped)} alarming={run.skipped > 0} />
        </div>
      )}
      <div className="row wrap">
        {!failed && !checkOnly && (
          <LinkButton
            variant="primary"
            to={entityType ? recordsWhere({ field: "EntityType", op: "EQUALS", value: [entityType] }) : "/records"}
          >
            View the records
          </LinkButton>
        )}
        {!failed && checkOnly && onImport && (
          <Button variant="primary" onPress={onImport}>
            Import now
          </Button>
        )}
        {(failed || checkOnly || run.problemCount > 0) && onEdit && (
          <Button variant={failed ? "primary" : "default"} onPress={onEdit}>
            Change the options
          </Button>
        )}
        <Button onPress={onStartOver}>Import another file</Button>
      </div>
      {run.notices.length > 0 && (
        <Alert title="Worth knowing">
          {run.notices.map((notice, index) => (
            <p key={index}>{inFormWords(notice)}</p>
          ))}
        </Alert>
      )}
      {run.problemCount > 0 && <Problems {...run} />}
    </div>
  );
}

function Problems({ problems, problemCount }: Run) {
  return (
    <section className="stack tight">
      <h2>
        {problems.length < problemCount ? `The first ${formatCount(problems.length)} of ${plural(problemCount, "problem")}` : "Problems"}
      </h2>
      <DataTable
        label="Problems"
        list={{ rows: problems }}
        columns={[
          { header: "Line", width: 100, align: "end", cell: ({ line }) => (line > 0 ? formatCount(line) : <Blank />) },
          { header: "Column", width: 200, cell: ({ column }) => column || <Blank /> },
          { header: "Problem", cell: ({ message }) => sentence(inFormWords(message)) },
        ]}
      />
    </section>
  );
}

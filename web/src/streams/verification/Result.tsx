import { useApi } from "../../api/hooks";
import { useDenial } from "../../api/session";
import { RecordLink } from "../../components/RecordLink";
import { DataTable } from "../../ui/DataTable";
import { Alert, Badge, type Tone } from "../../ui/feedback";
import { formatCount, humanize, plural, sentence } from "../../ui/format";
import { Stat, Time } from "../../ui/layout";
import { isUnderWay, leftWrongIn, wrongIn } from "./Verdict";
import { type FindingKind, FindingsDocument, FoundRecordDocument, type VerificationFragment } from "./verification.gen";

const kinds: Record<FindingKind, { tone: Tone; meaning: string }> = {
  MISSING: { tone: "danger", meaning: "The target lacks it" },
  EXTRA: { tone: "warning", meaning: "It does not belong there" },
  DIFFERENT: { tone: "info", meaning: "It has other values" },
};

interface ResultProps {
  verification: VerificationFragment;
  /** Whether nothing has put a good verdict in doubt since: a later verification, a reprocess or a parked change. */
  holds: boolean;
}

/** One verification: its verdict, its counts and what it found. */
export function Result({ verification, holds }: ResultProps) {
  const { id, state, checked, missing, extra, different, repaired } = verification;
  const wrong = wrongIn(verification);
  const alarming = (count: number) => count > 0 && leftWrongIn(verification) > 0;
  return (
    <>
      <Headline verification={verification} holds={holds} />
      <div className="stats">
        <Stat label="Checked" value={formatCount(checked)} note="records compared" />
        <Stat label="Missing" value={formatCount(missing)} note="not in the target" alarming={alarming(missing)} />
        <Stat label="Extra" value={formatCount(extra)} note="only in the target" alarming={alarming(extra)} />
        <Stat label="Different" value={formatCount(different)} note="with other values" alarming={alarming(different)} />
        <Stat label="Repaired" value={formatCount(repaired)} note="set right" />
      </div>
      {state === "DONE" && wrong > 0 && <Findings id={id} total={wrong} />}
    </>
  );
}

function Headline({ verification, holds }: ResultProps) {
  const { state, error, finishedAt, repaired } = verification;
  if (isUnderWay(verification)) {
    return (
      <Alert title={state === "QUEUED" ? "Waiting for its turn" : "Reading the target"}>You can leave this page. The result is kept.</Alert>
    );
  }
  if (error !== null) {
    return (
      <Alert tone="danger" title="The verification failed">
        {sentence(error)}
      </Alert>
    );
  }
  const left = leftWrongIn(verification);
  if (left === 0 && !holds) {
    return (
      <Alert title="This result is outdated">
        Nothing was left wrong on <Time at={finishedAt} exact />. Verify again to know how the target is now.
      </Alert>
    );
  }
  const title =
    left > 0
      ? `${plural(left, "row is", "rows are")} wrong in the target`
      : repaired > 0
        ? `${plural(repaired, "row was", "rows were")} repaired`
        : "The target is exact";
  return (
    <Alert tone={left > 0 ? "warning" : "success"} title={title}>
      Verified on <Time at={finishedAt} exact />. {left > 0 && "Verify and repair sets right only the wrong rows."}
    </Alert>
  );
}

function Findings({ id, total }: { id: string; total: number }) {
  const { data, error } = useApi(FindingsDocument, { id });
  const rows = data?.verification?.findings;
  return (
    <section className="stack tight">
      <h2>{rows && rows.length < total ? `The first ${formatCount(rows.length)} of ${formatCount(total)} findings` : "Findings"}</h2>
      <DataTable
        label="Findings"
        list={{ rows, error }}
        columns={[
          { header: "Finding", width: 130, cell: ({ kind }) => <Badge tone={kinds[kind].tone}>{humanize(kind)}</Badge> },
          { header: "Record", cell: ({ recordId }) => <FoundRecord id={recordId} /> },
          {
            header: "What is wrong",
            cell: ({ kind, fields }) => (fields.length > 0 ? `It differs in ${fields.join(", ")}` : kinds[kind].meaning),
          },
        ]}
      />
    </section>
  );
}

/** A finding keeps only an Id. Names are read for the rows in view. */
function FoundRecord({ id }: { id: string }) {
  const enabled = !useDenial("records", "INFORMED");
  return <RecordLink id={id} record={useApi(FoundRecordDocument, { id }, { enabled }).data?.record} />;
}

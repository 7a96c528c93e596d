import { parse, stringify } from "lossless-json";
import { LoaderCircle, Play, ScanEye, Square } from "lucide-react";
import { useState } from "react";
import { useSubscription } from "../api/live";
import type { Operation } from "../api/operation";
import { useDenial } from "../api/session";
import { Button } from "../ui/Button";
import { buttonColumn, DataTable } from "../ui/DataTable";
import { Dialog, openDialog } from "../ui/Dialog";
import { Alert, Badge, EmptyState, type Tone } from "../ui/feedback";
import { Choice } from "../ui/fields";
import { plural, sentence } from "../ui/format";
import { CodeBlock, Null } from "../ui/layout";
import type { SampleFragment } from "./flow.gen";

type Start = "EARLIEST" | "LATEST";
type Values = Record<string, unknown>;

interface Session<V> {
  variables: V;
  records: string[];
  /** Why it is over; undefined while it runs. */
  end?: string;
  error?: Error;
}

interface PreviewProps<V> {
  /** A subscription with the alias `sample: … { ...Sample }`. */
  subscription: Operation<{ sample: SampleFragment }, V>;
  variables: (start: Start) => NoInfer<V>;
  /** Whether the records are changes, with `op`, `before` and `after`. By default their shape tells. */
  changes?: boolean;
  disabledReason?: string | false;
}

const endings = { COUNT: "The sample is complete.", TIMEOUT: "Two minutes are up." };

/** Run preview, and the records that it samples. */
export function Preview<V>({ subscription, variables, changes, disabledReason }: PreviewProps<V>) {
  const denial = useDenial("records", "INFORMED");
  const [start, setStart] = useState<Start>("LATEST");
  const [session, setSession] = useState<Session<V>>();
  const running = session !== undefined && session.end === undefined;
  const finish = (end: string, error?: Error) => setSession((old) => old && { ...old, end: old.end ?? end, error });
  useSubscription(
    subscription,
    session?.variables ?? variables(start),
    ({ sample }) =>
      setSession(
        (old) =>
          old && {
            ...old,
            records: [...old.records, ...sample.records.map(({ json }) => json)],
            end: sample.end ? endings[sample.end] : undefined,
          },
      ),
    { enabled: running, onEnd: (error) => finish("It has ended.", error) },
  );

  return (
    <section className="stack tight" aria-label="Preview">
      <div className="row between wrap">
        <div>
          <h2>Preview</h2>
          <p className="muted" role="status">
            {session
              ? `${plural(session.records.length, "record")} sampled. ${session.end ?? "Listening…"}`
              : "Samples up to 30 records, for up to 2 minutes."}
          </p>
        </div>
        <div className="row">
          <Choice
            label="Start from"
            hideLabel
            look="segments"
            disabled={running}
            options={[
              { value: "LATEST", label: "New records" },
              { value: "EARLIEST", label: "From the earliest" },
            ]}
            value={start}
            onChange={setStart}
          />
          <Button
            icon={running ? Square : Play}
            disabledReason={denial ?? (!running && disabledReason)}
            onPress={() => (running ? finish("You stopped it.") : setSession({ variables: variables(start), records: [] }))}
          >
            {running ? "Stop preview" : "Run preview"}
          </Button>
        </div>
      </div>
      {session?.error && <Alert tone="danger">{sentence(session.error.message)}</Alert>}
      <Records records={session?.records ?? []} changes={changes} state={running ? "running" : session ? "over" : "new"} />
    </section>
  );
}

const operations: Partial<Record<string, [string, Tone]>> = {
  c: ["Insert", "success"],
  r: ["Read", "neutral"],
  u: ["Update", "info"],
  d: ["Delete", "danger"],
};

const emptyStates = {
  new: [ScanEye, "See what flows through", "Run a preview to sample records as they arrive. It changes nothing."],
  running: [
    LoaderCircle,
    "Waiting for records",
    "If none come, check that what feeds this is running and has data, or preview from the earliest.",
  ],
  over: [ScanEye, "No records were seen", "Check that what feeds this is running and has data, or preview from the earliest."],
} as const;

function Records({ records, changes, state }: { records: string[]; changes?: boolean; state: keyof typeof emptyStates }) {
  // JSON.parse would round long numbers.
  const parsed = records.map((json) => parse(json) as Values);
  const areChanges = changes ?? parsed.every((record) => Object.keys(record).sort().join() === "after,before,op,ts_ms");
  const rows = parsed.map((record) => ({ record, values: (areChanges ? (record.after ?? record.before) : record) as Values }));
  const names = [...new Set(rows.flatMap(({ values }) => Object.keys(values)))];
  const [icon, title, advice] = emptyStates[state];
  const open = ({ record }: { record: Values }) =>
    openDialog(() => (
      <Dialog title="Record" size="drawer">
        <CodeBlock text={stringify(record, null, 2) ?? ""} />
      </Dialog>
    ));
  return (
    <DataTable<(typeof rows)[number]>
      label="Sampled records"
      list={{ rows }}
      onRowClick={open}
      empty={
        <EmptyState icon={icon} title={title}>
          {advice}
        </EmptyState>
      }
      columns={[
        areChanges && {
          header: "Change",
          width: 100,
          cell: ({ record }) => {
            const [label, tone] = operations[record.op as string] ?? [];
            return <Badge tone={tone}>{label}</Badge>;
          },
        },
        ...names.map((name) => ({
          header: name,
          cell: ({ values: { [name]: value } }: { values: Values }) =>
            value == null ? <Null /> : typeof value === "string" ? value : stringify(value),
        })),
        buttonColumn("JSON", 76, open),
      ]}
    />
  );
}

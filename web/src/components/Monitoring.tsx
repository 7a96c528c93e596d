import { useEffect, useEffectEvent, useState } from "react";
import { useOutletContext } from "react-router";
import { useApi } from "../api/hooks";
import { useLatest } from "../api/live";
import { Chart } from "../ui/Chart";
import { Pending, Progress } from "../ui/feedback";
import { Choice } from "../ui/fields";
import { formatBytes, formatCount, formatDuration, formatRate } from "../ui/format";
import { useSearchParam } from "../ui/hooks";
import { Card, Stat } from "../ui/layout";
import {
  ConnectionActivityDocument,
  type FiguresFragment,
  PipelineActivityDocument,
  StreamActivityDocument,
  StreamFiguresDocument,
} from "./flow.gen";
import { useSubject } from "./subject";

const stages = [
  { stage: "ingestion", label: "Ingestion", colour: "chart-1" },
  { stage: "processing", label: "Processing", colour: "chart-2" },
  { stage: "publishing", label: "Publishing", colour: "chart-3" },
  { stage: "exceptions", label: "Exceptions", colour: "danger" },
] as const;

const periods = [
  { value: "hour", label: "Last hour", minutes: 60, stepMinutes: 1, unit: "Records a minute" },
  { value: "day", label: "Last 24 hours", minutes: 1440, stepMinutes: 15, unit: "Records in 15 minutes" },
] as const;

const firstLiveSeconds = 20;
const mostLiveSeconds = 120;

const queries = { STREAM: StreamActivityDocument, CONNECTION: ConnectionActivityDocument, PIPELINE: PipelineActivityDocument };

export default function Monitoring() {
  const { kind, id } = useSubject();
  const { monitoring } = useOutletContext<{ monitoring: FiguresFragment }>();
  // Only streams have a subscription. The pages of connections and pipelines poll.
  const figures = useLatest(StreamFiguresDocument, { id }, { enabled: kind === "STREAM" })?.streamMonitoring ?? monitoring;
  const { load, backlog, lagSeconds, heldLogBytes, parked } = figures;
  const left = load?.secondsLeft == null ? "" : ` · ${formatDuration(load.secondsLeft)} left`;
  return (
    <div className="stack">
      {load && (
        <Card>
          <Progress
            label="Loading records"
            done={load.done}
            total={load.total}
            text={`${formatCount(load.done)} of ${formatCount(load.total)}${left}`}
          />
        </Card>
      )}
      <div className="stats">
        {stages.map(({ stage, label }) => (
          <Stat
            key={stage}
            label={label}
            value={formatCount(figures[stage].count)}
            note={stage === "exceptions" ? `${formatCount(parked)} parked now` : formatRate(figures[stage].perSecond)}
            alarming={stage === "exceptions" && parked > 0}
          />
        ))}
        {heldLogBytes === null ? (
          <Stat label="Backlog" value={formatCount(backlog)} note="waiting to be sent" />
        ) : (
          <Stat label="Backlog" value={formatBytes(heldLogBytes)} note="of log held on the source's disk" alarming={lagSeconds > 0} />
        )}
        <Stat label="Lag" value={formatDuration(lagSeconds)} note="oldest waiting change" />
      </div>
      <LiveCharts figures={figures} />
      <History />
    </div>
  );
}

interface Sample {
  at: number;
  figures?: FiguresFragment;
}

function LiveCharts({ figures }: { figures: FiguresFragment }) {
  // The window starts out short and blank, and grows once it is full.
  const [samples, setSamples] = useState<Sample[]>(() =>
    Array.from({ length: firstLiveSeconds }, (_, index) => ({ at: Date.now() - (firstLiveSeconds - index) * 1000 })),
  );
  // Figures come only when they change.
  const sample = useEffectEvent(() => {
    const latest = { at: Date.now(), figures };
    setSamples((earlier) => [...earlier.slice(earlier[0]?.figures ? 0 : 1), latest].slice(-mostLiveSeconds));
  });
  useEffect(() => {
    const timer = setInterval(sample, 1000);
    return () => clearInterval(timer);
  }, []);
  const times = samples.map(({ at }) => at);
  const line = (pick: (figures: FiguresFragment) => number) => samples.map(({ figures }) => (figures ? pick(figures) : null));
  return (
    <div className="columns">
      <Card title="Throughput" description="Records a second, live">
        <Chart
          label="Records a second in the last two minutes"
          height={170}
          times={times}
          series={stages.slice(0, 3).map(({ stage, label, colour }) => ({ label, colour, values: line((all) => all[stage].perSecond) }))}
        />
      </Card>
      <Card title="Backlog" description="Records waiting, live">
        <Chart
          label="Records waiting in the last two minutes"
          height={170}
          times={times}
          series={[{ label: "Waiting", colour: "chart-3", values: line((all) => all.backlog) }]}
        />
      </Card>
    </div>
  );
}

function History() {
  const { kind, id } = useSubject<keyof typeof queries>();
  const [chosen, choose] = useSearchParam("period");
  const { value, minutes, stepMinutes, unit, label } = periods.find(({ value }) => value === chosen) ?? periods[0];
  const { data, error } = useApi(queries[kind], { id, minutes, stepMinutes }, { poll: 5000, keepPrevious: true });
  const spans = data?.subject?.activity;
  return (
    <Card
      title="Activity"
      description={unit}
      actions={<Choice label="Period" hideLabel look="segments" options={periods} value={value} onChange={choose} />}
    >
      {spans ? (
        <Chart
          label={`${unit}, ${label.toLowerCase()}`}
          height={190}
          times={spans.map(({ start }) => Date.parse(start))}
          series={stages
            .filter(({ stage }) => stage !== "exceptions" || spans.some((span) => span.exceptions.count > 0))
            .map(({ stage, label, colour }) => ({ label, colour, values: spans.map((span) => span[stage].count) }))}
        />
      ) : (
        <Pending error={error} />
      )}
    </Card>
  );
}

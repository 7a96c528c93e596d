import { useEffect, useEffectEvent, useRef } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { useStore } from "../api/store";
import { formatCompact } from "./format";
import { effectiveTheme } from "./theme";

export interface Series {
  label: string;
  /** The name of a colour in styles/tokens.css. */
  colour: "chart-1" | "chart-2" | "chart-3" | "danger";
  /** Null leaves a gap. */
  values: (number | null)[];
}

interface ChartProps {
  /** What it shows, for those who cannot see it. */
  label: string;
  /** Milliseconds since 1970, rising. */
  times: number[];
  series: Series[];
  height: number;
}

/** A canvas cannot use CSS variables, so an element works the colour out. */
function resolve(element: HTMLElement, token: string, opacity = 100) {
  element.style.outlineColor = `color-mix(in srgb, var(--${token}) ${opacity}%, transparent)`;
  return getComputedStyle(element).outlineColor;
}

/** Lines over time, with a legend that shows the values under the pointer. */
export function Chart({ label, times, series, height }: ChartProps) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const theme = useStore(effectiveTheme);
  const names = series.map((line) => line.label).join();

  const create = useEffectEvent((element: HTMLElement) => {
    const axis = { stroke: resolve(element, "muted"), font: `12px ${getComputedStyle(element).fontFamily}`, ticks: { show: false } };
    const options: uPlot.Options = {
      width: element.clientWidth,
      height,
      ms: 1,
      padding: [12, 24, 0, 0],
      cursor: { y: false, drag: { x: false, y: false } },
      scales: { y: { range: (_plot, _min, max) => [0, Math.max(max * 1.1, 4)] } },
      axes: [
        {
          ...axis,
          grid: { show: false },
          space: 110,
          size: 32,
          values: (_plot, ticks, _axis, _space, step) => ticks.map((at) => clockTime(at, step < 60_000)),
        },
        { ...axis, grid: { stroke: resolve(element, "border"), width: 1 }, size: 60, values: (_plot, ticks) => ticks.map(formatCompact) },
      ],
      series: [
        { label: "Time", value: (_plot, at: number | null) => (at === null ? "" : clockTime(at, true)) },
        ...series.map(({ label, colour }) => ({
          label,
          stroke: resolve(element, colour),
          fill: resolve(element, colour, 8),
          width: 2,
          points: { show: false },
          value: (_plot: uPlot, value: number | null) => (value === null ? "" : formatCompact(value)),
        })),
      ],
    };
    return new uPlot(options, [times, ...series.map(({ values }) => values)], element);
  });

  useEffect(() => {
    const element = host.current;
    if (!element) return;
    const made = create(element);
    plot.current = made;
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [theme, names, height]);

  useEffect(() => plot.current?.setData([times, ...series.map(({ values }) => values)]), [times, series]);

  return <div ref={host} className="chart" role="img" aria-label={label} />;
}

function clockTime(at: number, withSeconds: boolean) {
  return new Date(at).toLocaleTimeString(undefined, { timeStyle: withSeconds ? "medium" : "short" });
}

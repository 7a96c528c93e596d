import {
  Background,
  type Edge,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Panel,
  Position,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import { Maximize, Minus, Plus } from "lucide-react";
import { type FocusEvent, useMemo, useState } from "react";
import { Link } from "react-router";
import { lineageKinds } from "../components/LineageBar";
import { Button } from "../ui/Button";
import { StatusBadge } from "../ui/feedback";
import { classes, formatRate } from "../ui/format";
import { describe, type Lineage, type Part, type Way, waysThrough } from "./graph";
import { arrange, partSize } from "./layout";
import styles from "./lineage.module.css";

type PartNode = Node<{ part: Part; marked: boolean; downwards: boolean; neighbours: string; onPoint: (id: string | undefined) => void }>;

const nodeTypes = { part: PartCard };
const fit = { maxZoom: 1, padding: 0.06 };

// Parts all have one size, so nothing waits to be measured.
const handlesAcross = [
  { type: "target" as const, position: Position.Left, x: 0, y: partSize.height / 2 },
  { type: "source" as const, position: Position.Right, x: partSize.width, y: partSize.height / 2 },
];
const handlesDown = [
  { type: "target" as const, position: Position.Top, x: partSize.width / 2, y: 0 },
  { type: "source" as const, position: Position.Bottom, x: partSize.width / 2, y: partSize.height },
];

/** The lineage as a graph. `marked` are the parts that were asked for. */
export default function Picture({ lineage, marked }: { lineage: Lineage; marked: string[] }) {
  const [pointed, setPointed] = useState<string>();
  // Rates change every few seconds, and the arrangement only with the shape.
  const shape = JSON.stringify([lineage.nodes.map(({ id }) => id), lineage.edges]);
  const { places, downwards } = useMemo(() => arrange(...(JSON.parse(shape) as [string[], Way[]])), [shape]);
  const handles = downwards ? handlesDown : handlesAcross;
  const parts = new Map(lineage.nodes.map((part) => [part.id, part]));
  const lit = waysThrough(lineage.edges, pointed ? [pointed] : []);
  const [leaving, reaching] = [Map.groupBy(lineage.edges, ({ from }) => from), Map.groupBy(lineage.edges, ({ to }) => to)];
  const names = (title: string, ids: string[] = []) =>
    ids.length > 0 ? `${title} ${ids.map((id) => parts.get(id)?.name).join(", ")}. ` : "";

  const nodes = places.flatMap(({ id, x, y }): PartNode[] => {
    const part = parts.get(id);
    const neighbours =
      names(
        "Inbound from",
        reaching.get(id)?.map(({ from }) => from),
      ) +
      names(
        "Outbound to",
        leaving.get(id)?.map(({ to }) => to),
      );
    if (!part) return [];
    const data = { part, neighbours, downwards, marked: marked.includes(id), onPoint: setPointed };
    return [{ id, type: "part", position: { x, y }, ...partSize, measured: partSize, handles, data }];
  });
  const edges = lineage.edges.map((way): Edge => {
    const [from, to] = [parts.get(way.from), parts.get(way.to)];
    const flowing = (from?.perSecond ?? to?.perSecond ?? 0) > 0 && to?.state !== "STOPPED";
    return {
      id: `${way.from} ${way.to}`,
      source: way.from,
      target: way.to,
      animated: flowing,
      className: classes(flowing && styles.flowing, lit.has(way) && styles.lit),
      markerEnd: {
        type: MarkerType.ArrowClosed,
        color: flowing || lit.has(way) ? "var(--accent)" : "var(--line)",
        markerUnits: "userSpaceOnUse",
        width: 22,
        height: 22,
      },
      domAttributes: { "aria-hidden": true },
    };
  });

  return (
    <section className={styles.picture} aria-label="Picture of the lineage">
      <ReactFlow
        key={shape}
        {...{ nodes, edges, nodeTypes }}
        fitView
        fitViewOptions={fit}
        minZoom={0.1}
        maxZoom={1.5}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
        panActivationKeyCode={null}
        deleteKeyCode={null}
        onNodeMouseEnter={(_event, { id }) => setPointed(id)}
        onNodeMouseLeave={() => setPointed(undefined)}
      >
        <Background gap={20} />
        <Zoom />
      </ReactFlow>
    </section>
  );
}

function PartCard({ data: { part, marked, downwards, neighbours, onPoint } }: NodeProps<PartNode>) {
  const { id, kind, name, state, perSecond } = part;
  const { icon: Icon, address } = lineageKinds[kind];
  const { fitView, getZoom } = useReactFlow();

  function reveal({ currentTarget: link }: FocusEvent<HTMLElement>) {
    onPoint(id);
    const [own, frame] = [link.getBoundingClientRect(), link.closest(".react-flow")?.getBoundingClientRect()];
    const inView = frame && own.left >= frame.left && own.right <= frame.right && own.top >= frame.top && own.bottom <= frame.bottom;
    const legible = getZoom() >= 0.5;
    if (link.matches(":focus-visible") && !(inView && legible)) void fitView({ nodes: [{ id }], maxZoom: legible ? getZoom() : 1 });
  }

  return (
    <>
      <Handle type="target" position={downwards ? Position.Top : Position.Left} isConnectable={false} />
      <Link
        to={address(id)}
        className={classes(styles.part, marked && styles.marked)}
        data-kind={kind}
        draggable={false}
        title={name}
        aria-describedby={`neighbours-${id}`}
        onFocus={reveal}
        onBlur={() => onPoint(undefined)}
      >
        <span className={styles.icon}>
          <Icon />
        </span>
        <span className="strong truncate">{name}</span> <span className="muted small-text truncate">{describe(part)}</span>{" "}
        <span className={styles.figures}>
          {state && <StatusBadge status={state} />}{" "}
          {perSecond !== null && <span className={perSecond > 0 ? "strong numeric" : "muted numeric"}>{formatRate(perSecond)}</span>}
        </span>
      </Link>
      <span id={`neighbours-${id}`} hidden>
        {neighbours}
      </span>
      <Handle type="source" position={downwards ? Position.Bottom : Position.Right} isConnectable={false} />
    </>
  );
}

function Zoom() {
  const { zoomIn, zoomOut, fitView } = useReactFlow();
  return (
    <Panel position="bottom-left" className="row">
      <Button icon={Plus} label="Zoom in" onPress={() => void zoomIn()} />
      <Button icon={Minus} label="Zoom out" onPress={() => void zoomOut()} />
      <Button icon={Maximize} label="Show all" onPress={() => void fitView(fit)} />
    </Panel>
  );
}

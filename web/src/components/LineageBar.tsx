import { ArrowRight, BookMarked, Cable, Database, type LucideIcon, Send, SquareFunction, Waves } from "lucide-react";
import { Link } from "react-router";
import { StatusBadge } from "../ui/feedback";
import type { LineageKind, NeighbourFragment } from "./flow.gen";
import styles from "./components.module.css";

export const lineageKinds: Record<LineageKind, { noun: string; icon: LucideIcon; address: (id: string) => string }> = {
  RECORDS: { noun: "records", icon: Database, address: () => "/records" },
  STREAM: { noun: "stream", icon: Waves, address: (id) => `/streams/${id}` },
  CONNECTION: { noun: "connection", icon: Cable, address: (id) => `/connections/${id}` },
  PIPELINE: { noun: "pipeline", icon: SquareFunction, address: (id) => `/pipelines/${id}` },
  TERM: { noun: "term", icon: BookMarked, address: (id) => `/terms/${id}` },
  TARGET: { noun: "target", icon: Send, address: (id) => `/targets/${id}` },
};

interface LineageBarProps {
  kind: LineageKind;
  name: string;
  /** `inbound { ...Neighbour }` */
  inbound: NeighbourFragment[];
  outbound: NeighbourFragment[];
}

/** What something gets records from and gives them to. A link is named like "Outbound to stream - orders". */
export function LineageBar({ kind, name, inbound, outbound }: LineageBarProps) {
  const { icon: Icon } = lineageKinds[kind];
  return (
    <nav className={`card ${styles.lineage}`} aria-label="Lineage">
      <Neighbours title="Inbound from" nodes={inbound} />
      <div className={styles.middle}>
        <ArrowRight />
        <span className={styles.self}>
          <Icon />
          <span className="truncate">{name}</span>
        </span>
        <ArrowRight />
      </div>
      <Neighbours title="Outbound to" nodes={outbound} />
    </nav>
  );
}

function Neighbours({ title, nodes }: { title: string; nodes: NeighbourFragment[] }) {
  return (
    <div className={styles.side}>
      <p className="muted small-text">{title}</p>
      {nodes.length === 0 && <p className={styles.nothing}>Nothing in Sluice</p>}
      {nodes.map(({ kind, id, name, state }) => {
        const { noun, icon: Icon, address } = lineageKinds[kind];
        return (
          <Link key={id} to={address(id)} className={styles.neighbour} aria-label={`${title} ${noun} - ${name}`}>
            <Icon />
            <span className="grow truncate">{name}</span>
            {state && <StatusBadge status={state} />}
          </Link>
        );
      })}
    </div>
  );
}

import type { ReactNode } from "react";
import type { FiguresFragment } from "../components/flow.gen";
import { formatCount, formatRate } from "../ui/format";
import { Stat } from "../ui/layout";

/** The figures on the Overview tab. `children` are further ones. */
export function FlowStats({ figures, children }: { figures: FiguresFragment; children?: ReactNode }) {
  const { ingestion, publishing, parked } = figures;
  return (
    <div className="stats">
      <Stat label="Records in" value={formatCount(ingestion.count)} note={formatRate(ingestion.perSecond)} />
      <Stat label="Records out" value={formatCount(publishing.count)} note={formatRate(publishing.perSecond)} />
      {children}
      <Stat label="Parked" value={formatCount(parked)} note="waiting for a retry" alarming={parked > 0} />
    </div>
  );
}

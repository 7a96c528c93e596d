import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import { Facts, Null } from "../ui/layout";
import type { ValueChangeFragment } from "./explanation.gen";

/** Fields with their values before and after. */
export function ValueChanges({ changes, absent = <Null /> }: { changes: ValueChangeFragment[]; absent?: ReactNode }) {
  return (
    <Facts
      facts={changes.map(({ name, before, after }) => [
        name,
        <span className="row wrap">
          <span className="muted">{before ?? absent}</span>
          <ArrowRight className="muted" role="img" aria-label="becomes" />
          <span>{after ?? absent}</span>
        </span>,
      ])}
    />
  );
}

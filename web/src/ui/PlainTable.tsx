import type { ReactNode } from "react";
import { classes } from "./format";

interface PlainTableProps {
  label: string;
  headers: ReactNode[];
  className?: string;
  /** The rows. */
  children: ReactNode;
}

/** A table for a few rows whose cells may wrap or hold fields. */
export function PlainTable({ label, headers, className, children }: PlainTableProps) {
  return (
    <table className={classes("plain-table", className)} aria-label={label}>
      <thead>
        <tr>
          {headers.map((header, index) => (
            <th key={index}>{header}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

import { useOutletContext } from "react-router";
import { denialOf } from "../api/session";
import type { OwnedKind, OwnerFragment } from "./components.gen";

/** What a page with shared tabs selects, and passes to its Outlet. */
interface Subject {
  __typename: string;
  id: string;
  owners: OwnerFragment[];
  canChange: Parameters<typeof denialOf>[0];
}

/** The stream, connection, pipeline, target or term whose tab is open. `Kind` lists the kinds whose pages have the tab. */
export function useSubject<Kind extends OwnedKind>() {
  const { __typename, id, owners, canChange } = useOutletContext<Subject>();
  return { kind: __typename.toUpperCase() as Kind, id, owners, denial: denialOf(canChange) };
}

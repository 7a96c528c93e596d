import { useOutletContext } from "react-router";
import { denialOf } from "../api/session";
import type { FlowDetailsFragment } from "./flows.gen";

/** The connection or pipeline whose tab is open, and why the user may not change it. */
export function useFlow<Flow extends FlowDetailsFragment = FlowDetailsFragment>() {
  const flow = useOutletContext<Flow>();
  return { flow, denial: denialOf(flow.canChange) };
}

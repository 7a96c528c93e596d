import { ShieldAlert, ShieldCheck } from "lucide-react";
import { Link } from "react-router";
import { useApi } from "../../api/hooks";
import { Badge, StatusBadge } from "../../ui/feedback";
import { formatCount, plural } from "../../ui/format";
import { Time } from "../../ui/layout";
import { type VerificationFragment, VerificationStatusDocument } from "./verification.gen";

export const wrongIn = ({ missing, extra, different }: VerificationFragment) => missing + extra + different;
export const leftWrongIn = (verification: VerificationFragment) => wrongIn(verification) - verification.repaired;
export const isUnderWay = ({ state }: VerificationFragment) => state === "QUEUED" || state === "RUNNING";

/** A verification's result, or how far it has come. */
export function Verdict({ verification }: { verification: VerificationFragment }) {
  if (verification.state !== "DONE") return <StatusBadge status={verification.state} />;
  const left = leftWrongIn(verification);
  return (
    <Badge dot tone={left > 0 ? "danger" : "success"}>
      {left > 0 ? `${formatCount(left)} wrong` : verification.repaired > 0 ? "Repaired" : "Exact"}
    </Badge>
  );
}

/** How a stream's last verification ended, for its header. A reprocess or a new definition takes it away. */
export function LastVerified({ id, incomplete }: { id: string; incomplete: boolean }) {
  const last = useApi(VerificationStatusDocument, { id }, { poll: 5000 }).data?.stream?.lastVerification;
  if (!last) return null;
  const left = leftWrongIn(last);
  const trouble = last.state === "FAILED" ? "Verification failed" : left > 0 ? `${plural(left, "row")} wrong, found` : undefined;
  // Changes have been parked since, so the verdict no longer holds.
  if (incomplete && !trouble) return null;
  return (
    <Link to={`/streams/${id}/verification`} className="badge" data-tone={trouble ? "danger" : "neutral"}>
      {trouble ? <ShieldAlert /> : <ShieldCheck />}
      <span>
        {trouble ?? "Verified"} <Time at={last.finishedAt} />
      </span>
    </Link>
  );
}

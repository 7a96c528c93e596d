import { mutate } from "../api/client";
import { usePaged } from "../api/hooks";
import { AuditLog } from "../components/AuditLog";
import { ParkedRecords } from "../components/ParkedRecords";
import { Log } from "../components/Log";
import { Owners } from "../components/Owners";
import {
  ConnectionAuditDocument,
  ConnectionLogDocument,
  ConnectionParkedDocument,
  DismissFlowRecordsDocument,
  PipelineAuditDocument,
  PipelineLogDocument,
  PipelineParkedDocument,
  RetryFlowRecordsDocument,
} from "./flows.gen";
import { useFlow } from "./useFlow";

const queries = {
  CONNECTION: { log: ConnectionLogDocument, parked: ConnectionParkedDocument, audit: ConnectionAuditDocument },
  PIPELINE: { log: PipelineLogDocument, parked: PipelineParkedDocument, audit: PipelineAuditDocument },
};

export function LogTab() {
  const { kind, flow } = useFlow();
  return <Log id={flow.id} query={queries[kind].log} />;
}

export function ParkedTab() {
  const { kind, flow, denial } = useFlow();
  const { id } = flow;
  return (
    <ParkedRecords
      id={id}
      query={queries[kind].parked}
      denial={denial}
      onRetry={(ids) => mutate(RetryFlowRecordsDocument, { kind, id, ids })}
      onDismiss={(ids) => mutate(DismissFlowRecordsDocument, { kind, id, ids })}
    />
  );
}

export function OwnersTab() {
  const { kind, flow, denial } = useFlow();
  return <Owners kind={kind} id={flow.id} owners={flow.owners} denial={denial} />;
}

export function AuditTab() {
  const { kind, flow } = useFlow();
  return <AuditLog list={usePaged(queries[kind].audit, { id: flow.id }, (result) => result.subject?.auditLog)} />;
}

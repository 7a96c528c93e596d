import { Pencil } from "lucide-react";
import { FlowStats } from "../flows/FlowStats";
import { useFlow } from "../flows/useFlow";
import { LineageBar } from "../components/LineageBar";
import { LinkButton } from "../ui/Button";
import { formatCount } from "../ui/format";
import { Card, CodeBlock, Stat, Time } from "../ui/layout";
import type { PipelineDetailsFragment } from "./pipelines.gen";

export default function Overview() {
  const { flow, denial } = useFlow<PipelineDetailsFragment>();
  const { name, inbound, outbound, monitoring, lateRows, sql, updatedAt } = flow;
  return (
    <>
      <LineageBar kind="PIPELINE" name={name} inbound={inbound} outbound={outbound} />
      <FlowStats figures={monitoring}>
        <Stat label="Backlog" value={formatCount(monitoring.backlog)} note="waiting to be read" />
        <Stat label="Late" value={formatCount(lateRows)} note="came after their window closed" />
      </FlowStats>
      <Card
        title="Statement"
        description={
          <>
            Saved <Time at={updatedAt} />
          </>
        }
        actions={
          <LinkButton to="edit" icon={Pencil} disabledReason={denial}>
            Edit
          </LinkButton>
        }
      >
        <CodeBlock text={sql} />
      </Card>
    </>
  );
}

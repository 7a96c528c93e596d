import { Plus, Send } from "lucide-react";
import { refresh } from "../api/client";
import { usePaged } from "../api/hooks";
import { useSubscription } from "../api/live";
import { useDenial } from "../api/session";
import { ConnectorName } from "../components/ConnectorCards";
import { LinkButton } from "../ui/Button";
import { EmptyState } from "../ui/feedback";
import { formatCount } from "../ui/format";
import { Time } from "../ui/layout";
import { ListPage } from "../ui/ListPage";
import { HealthBadge } from "./HealthBadge";
import { TargetHealthDocument, TargetsDocument } from "./targets.gen";

export default function TargetList() {
  const withStreams = !useDenial("streams", "INFORMED");
  const list = usePaged(TargetsDocument, { withStreams }, (result) => result.targets, { poll: 30_000 });
  useSubscription(TargetHealthDocument, {}, () => void refresh());
  const add = (
    <LinkButton to="new" variant="primary" icon={Plus} disabledReason={useDenial("exportTargets", "CONSULTED")}>
      Add export target
    </LinkButton>
  );
  return (
    <ListPage
      title="Export targets"
      description="The systems that streams send records to."
      list={list}
      add={add}
      search={{ noun: "targets", looksAt: "names, connectors and locations", textsOf: (t) => [t.name, t.location, t.connector.title] }}
      empty={
        <EmptyState icon={Send} title="No export targets yet" action={add}>
          An export target is a database, a search index, a folder or another system, with the settings to reach it. Set it up once, and any
          number of streams can send to it.
        </EmptyState>
      }
      columns={[
        { header: "Health", width: 130, cell: (target) => <HealthBadge {...target} /> },
        { header: "Connector", width: 190, cell: (target) => <ConnectorName {...target.connector} /> },
        { header: "Location", cell: (target) => target.location },
        withStreams && { header: "Streams", width: 90, align: "end", cell: (target) => formatCount(target.streams?.length ?? 0) },
        { header: "Checked", width: 140, cell: (target) => <Time at={target.checkedAt} /> },
      ]}
    />
  );
}

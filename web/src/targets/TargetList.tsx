import { Plus, SearchX, Send } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { refresh } from "../api/client";
import { usePaged } from "../api/hooks";
import { useSubscription } from "../api/live";
import { useDenial } from "../api/session";
import { ConnectorName } from "../components/ConnectorCards";
import { LinkButton } from "../ui/Button";
import { DataTable } from "../ui/DataTable";
import { EmptyState } from "../ui/feedback";
import { SearchField } from "../ui/fields";
import { formatCount } from "../ui/format";
import { useSearchParam } from "../ui/hooks";
import { Page, Time } from "../ui/layout";
import { searched } from "../ui/lists";
import { HealthBadge } from "./HealthBadge";
import { TargetHealthDocument, TargetsDocument } from "./targets.gen";

export default function TargetList() {
  const navigate = useNavigate();
  const [search, setSearch] = useSearchParam("search");
  const withStreams = !useDenial("streams", "INFORMED");
  const list = usePaged(TargetsDocument, { withStreams }, (result) => result.targets, { poll: 30_000 });
  useSubscription(TargetHealthDocument, {}, () => void refresh());
  const rows = searched(list.rows, search, ({ name, location, connector }) => [name, location, connector.title]);
  const add = (
    <LinkButton to="new" variant="primary" icon={Plus} disabledReason={useDenial("exportTargets", "CONSULTED")}>
      Add export target
    </LinkButton>
  );
  const any = Boolean(list.rows?.length);
  return (
    <Page
      title="Export targets"
      description="The systems that streams send records to."
      actions={
        any && (
          <>
            <SearchField label="Search targets" value={search} onChange={setSearch} />
            {add}
          </>
        )
      }
    >
      <DataTable
        label="Export targets"
        list={{ ...list, rows }}
        rowKey={(target) => target.id}
        onRowClick={(target) => void navigate(target.id)}
        empty={
          any ? (
            <EmptyState icon={SearchX} title="No targets match">
              The search looks at names, connectors and locations.
            </EmptyState>
          ) : (
            <EmptyState icon={Send} title="No export targets yet" action={add}>
              An export target is a database, a search index, a folder or another system, with the settings to reach it. Set it up once, and
              any number of streams can send to it.
            </EmptyState>
          )
        }
        columns={[
          { header: "Name", cell: (target) => <Link to={target.id}>{target.name}</Link> },
          { header: "Health", width: 130, cell: (target) => <HealthBadge {...target} /> },
          { header: "Connector", width: 190, cell: (target) => <ConnectorName {...target.connector} /> },
          { header: "Location", cell: (target) => target.location },
          withStreams && { header: "Streams", width: 90, align: "end", cell: (target) => formatCount(target.streams?.length ?? 0) },
          { header: "Checked", width: 140, cell: (target) => <Time at={target.checkedAt} /> },
        ]}
      />
    </Page>
  );
}

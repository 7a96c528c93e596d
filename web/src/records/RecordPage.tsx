import { Ellipsis, Eraser, SearchX, Trash2 } from "lucide-react";
import { Outlet, useNavigate, useParams } from "react-router";
import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { Button, LinkButton } from "../ui/Button";
import { Badge, EmptyState, Pending } from "../ui/feedback";
import { formatCount } from "../ui/format";
import { Page, Tabs } from "../ui/layout";
import { Menu, MenuItem } from "../ui/Menu";
import { RedirectToId } from "../ui/RedirectToId";
import { deleteRecords } from "./deletion";
import { openErase } from "./erasure/EraseDialog";
import { GoldenRecordDocument } from "./records.gen";

const tabs = [
  { to: ".", label: "Properties" },
  { to: "edges", label: "Edges" },
  { to: "history", label: "History" },
  { to: "streams", label: "Streams" },
];

export default function RecordPage() {
  const { id = "" } = useParams();
  const navigate = useNavigate();
  const deleteDenial = useDenial("records", "CONSULTED");
  const eraseDenial = useDenial("records", "ACCOUNTABLE");
  const { data, error } = useApi(GoldenRecordDocument, { id }, { poll: 5000 });
  if (!data) return <Pending error={error} />;
  const { record } = data;
  if (!record) {
    return (
      <EmptyState icon={SearchX} title="There is no such record" action={<LinkButton to="/records">Back to the list</LinkButton>}>
        No record has <code>{id}</code>. It may have been deleted or erased, or an edge may lead to one that is yet to be imported.
      </EmptyState>
    );
  }
  if (id !== record.id) return <RedirectToId id={record.id} />;
  const title = record.displayName ?? record.name ?? record.originCode;

  return (
    <Page
      key={id}
      title={title}
      parents={[{ label: "Records", to: "/records" }]}
      description={record.description ?? record.originCode}
      badges={
        <>
          <Badge tone="info">{record.entityType}</Badge>
          <Badge>Version {formatCount(record.persistVersion)}</Badge>
        </>
      }
      actions={
        <Menu trigger={<Button icon={Ellipsis} aria-label="More options" />}>
          <MenuItem
            icon={Trash2}
            danger
            description="Its history stays for a time."
            disabledReason={deleteDenial}
            onAction={async () => (await deleteRecords([id], title)) && navigate("/records")}
          >
            Delete
          </MenuItem>
          <MenuItem
            icon={Eraser}
            danger
            description="Purges it for good, and keeps it out."
            disabledReason={eraseDenial}
            onAction={() => openErase({ id, title })}
          >
            Erase
          </MenuItem>
        </Menu>
      }
    >
      <Tabs tabs={tabs} />
      <Outlet context={record} />
    </Page>
  );
}

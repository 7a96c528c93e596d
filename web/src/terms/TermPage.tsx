import { Ellipsis, Trash2, Waypoints } from "lucide-react";
import { Outlet, useNavigate, useParams } from "react-router";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { denialOf } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { NotFound, Pending } from "../ui/feedback";
import { Page, Tabs } from "../ui/layout";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import { RedirectToId } from "../ui/RedirectToId";
import { toast } from "../ui/toast";
import { DeleteTermDocument, type TermDetailsFragment, TermDocument } from "./terms.gen";

const tabs = [
  { to: ".", label: "Definition" },
  { to: "streams", label: "Used by" },
  { to: "owners", label: "Owners" },
  { to: "audit", label: "Audit log" },
];

export default function TermPage() {
  const { id = "" } = useParams();
  const { data, error } = useApi(TermDocument, { id }, { poll: 5000 });
  if (!data) return <Pending error={error} />;
  const { term } = data;
  if (!term) return <NotFound what="term" back="/terms" />;
  // An address may have the name, which would stop working with a rename.
  if (id !== term.id) return <RedirectToId id={term.id} />;
  return (
    <Page
      key={id}
      title={term.name}
      parents={[{ label: "Terms", to: "/terms" }]}
      description={term.description}
      actions={<Controls term={term} />}
    >
      <Tabs tabs={tabs} />
      <Outlet context={term} />
    </Page>
  );
}

function Controls({ term: { id, name, outbound, canChange } }: { term: TermDetailsFragment }) {
  const navigate = useNavigate();
  const [user, ...others] = outbound;
  const inUse = user && `It is in use by ${user.name}${others.length > 0 ? ` and ${others.length} more` : ""}.`;

  async function remove() {
    const body = "No stream or other term uses it, so no export changes.";
    if (!(await confirm({ title: `Delete ${name}?`, body, action: "Delete", danger: true }))) return;
    await mutate(DeleteTermDocument, { id });
    toast(`${name} is deleted.`);
    await navigate("/terms", { state: { discard: true } });
  }

  return (
    <Menu trigger={<Button icon={Ellipsis} aria-label="More options" />}>
      <MenuItem icon={Waypoints} to={`/lineage?focus=${id}`}>
        Show in the lineage
      </MenuItem>
      <MenuSeparator />
      <MenuItem icon={Trash2} danger disabledReason={denialOf(canChange) ?? inUse} onAction={remove}>
        Delete
      </MenuItem>
    </Menu>
  );
}

import { Ellipsis, HeartPulse, Trash2 } from "lucide-react";
import { Outlet, useNavigate, useParams } from "react-router";
import { mutate, refresh } from "../api/client";
import { useApi } from "../api/hooks";
import { useSubscription } from "../api/live";
import { denialOf } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { Alert, Badge, NotFound, Pending } from "../ui/feedback";
import { sentence } from "../ui/format";
import { Page, Tabs } from "../ui/layout";
import { Menu, MenuItem } from "../ui/Menu";
import { RedirectToId } from "../ui/RedirectToId";
import { toast } from "../ui/toast";
import { HealthBadge } from "./HealthBadge";
import { CheckTargetDocument, DeleteTargetDocument, type TargetDetailsFragment, TargetDocument, TargetHealthDocument } from "./targets.gen";
import { useUsers } from "./useUsers";

const tabs = [
  { to: ".", label: "Settings" },
  { to: "health", label: "Health checks" },
  { to: "streams", label: "Streams" },
  { to: "owners", label: "Owners" },
  { to: "audit", label: "Audit log" },
];

export default function TargetPage() {
  const { id = "" } = useParams();
  const { data, error } = useApi(TargetDocument, { id });
  const target = data?.target;
  useSubscription(TargetHealthDocument, { id }, () => void refresh(), { enabled: Boolean(target) });
  if (!data) return <Pending error={error} />;
  if (!target) return <NotFound what="export target" back="/targets" />;
  // An address may have the name, which would stop working with a rename.
  if (id !== target.id) return <RedirectToId id={target.id} />;

  return (
    <Page
      key={id}
      title={target.name}
      parents={[{ label: "Export targets", to: "/targets" }]}
      description={target.location}
      badges={
        <div className="row" role="status" aria-label="Status">
          <HealthBadge {...target} />
          <Badge>{target.connector.title}</Badge>
        </div>
      }
      actions={<Controls target={target} />}
    >
      <Trouble target={target} />
      <Tabs tabs={tabs} />
      <Outlet context={target} />
    </Page>
  );
}

function Controls({ target: { id, name, canChange } }: { target: TargetDetailsFragment }) {
  const navigate = useNavigate();
  const users = useUsers(id).rows ?? [];
  const inUse = users.length > 0 && `It is in use by ${users[0]?.name}${users.length > 1 ? ` and ${users.length - 1} more` : ""}.`;

  async function check() {
    const { target } = await mutate(CheckTargetDocument, { id });
    if (target?.healthMessage) throw new Error("The check failed.");
    toast("The check passed.");
  }

  async function remove() {
    const body = "Its settings and secrets are deleted. The data that was sent to it stays where it is.";
    if (!(await confirm({ title: `Delete ${name}?`, body, action: "Delete", danger: true }))) return;
    await mutate(DeleteTargetDocument, { id });
    toast(`${name} is deleted.`);
    await navigate("/targets", { state: { discard: true } });
  }

  return (
    <>
      <Button icon={HeartPulse} onPress={check}>
        Check now
      </Button>
      <Menu trigger={<Button icon={Ellipsis} aria-label="More options" />}>
        <MenuItem icon={Trash2} danger disabledReason={denialOf(canChange) ?? inUse} onAction={remove}>
          Delete
        </MenuItem>
      </Menu>
    </>
  );
}

function Trouble({ target: { health, healthMessage, autoResume } }: { target: TargetDetailsFragment }) {
  if (healthMessage === null) return null;
  const unhealthy = health === "UNHEALTHY";
  const afterwards = autoResume ? "they go on by themselves" : "start them again, and they go on where they were";
  return (
    <Alert tone={unhealthy ? "danger" : "warning"} title={unhealthy ? "This target cannot be used" : "The last check failed"}>
      <p>{sentence(healthMessage)}</p>
      <p>
        {unhealthy
          ? `Put the settings or the system right, and select Check now. Streams that it stopped keep their queues: ${afterwards}.`
          : "Writes are tried again, and nothing is lost. After three failed checks in a row, its streams stop."}
      </p>
    </Alert>
  );
}

import { HeartPulse, Waves } from "lucide-react";
import { Link, useOutletContext } from "react-router";
import { mutate } from "../api/client";
import { usePaged } from "../api/hooks";
import { denialOf } from "../api/session";
import { SaveBar } from "../components/SaveBar";
import { settingsDraft, settingsInput } from "../components/settingsDraft";
import { CopyButton, LinkButton } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { DataTable, dateTimeWidth } from "../ui/DataTable";
import { Badge, EmptyState, StatusBadge } from "../ui/feedback";
import { Blank, Time } from "../ui/layout";
import { toast } from "../ui/toast";
import { TargetForm, useTargetDraft } from "./TargetForm";
import { HealthChecksDocument, type TargetDetailsFragment, UpdateTargetDocument } from "./targets.gen";
import { useUsers } from "./useUsers";

const useTarget = () => useOutletContext<TargetDetailsFragment>();

export function SettingsTab() {
  const target = useTarget();
  const { id, connector } = target;
  const denial = denialOf(target.canChange);
  const draft = useTargetDraft(target);
  const users = useUsers(id).rows;

  async function save() {
    const { version, settings, ...details } = draft.values;
    const saved = settingsDraft(target);
    const mayMove = connector.settings.some(({ name, secret }) => !secret && (settings[name] ?? "") !== (saved[name] ?? ""));
    const hasSent = users?.some(({ status }) => status !== "NEW") ?? true;
    const body =
      "If the new settings lead to another place, such as another database or folder, all that sends to this target is reprocessed: " +
      "every record is sent there again. New credentials never cause that.";
    if (mayMove && hasSent && !(await confirm({ title: "Save settings that are in use?", body, action: "Save" }))) return;
    await mutate(UpdateTargetDocument, {
      id,
      input: { ...details, expectedVersion: version, properties: settingsInput(settings, target) },
    });
    draft.reset();
    toast("The target is saved.");
  }

  return (
    <TargetForm
      {...{ connector, target, draft, denial }}
      onSubmit={save}
      header={
        <SaveBar draft={draft} denial={denial}>
          Secrets are stored encrypted, and are never shown again.
        </SaveBar>
      }
    />
  );
}

export function HealthTab() {
  const list = usePaged(HealthChecksDocument, { id: useTarget().id }, (result) => result.target?.healthChecks, { poll: 10_000 });
  return (
    <div className="stack">
      <p className="muted">Sluice checks the target regularly. A healthy one turns unhealthy after three failed checks in a row.</p>
      <DataTable
        label="Health checks"
        list={list}
        empty={<EmptyState icon={HeartPulse} title="No checks yet" />}
        columns={[
          { header: "When", width: dateTimeWidth, cell: (check) => <Time at={check.checkedAt} exact /> },
          {
            header: "Result",
            width: 120,
            cell: ({ passed }) => (
              <Badge dot tone={passed ? "success" : "danger"}>
                {passed ? "Passed" : "Failed"}
              </Badge>
            ),
          },
          { header: "Reason", cell: (check) => check.message ?? <Blank /> },
          {
            header: "Copy",
            hideHeader: true,
            width: 52,
            cell: ({ message }) => message && <CopyButton text={message} label="Copy the reason" />,
          },
        ]}
      />
    </div>
  );
}

export function StreamsTab() {
  return (
    <DataTable
      label="Streams"
      list={useUsers(useTarget().id)}
      rowKey={(user) => user.to}
      empty={
        <EmptyState icon={Waves} title="Nothing sends to this target yet" action={<LinkButton to="/streams">Go to streams</LinkButton>}>
          Open an export stream, and choose this target in its export target configuration.
        </EmptyState>
      }
      columns={[
        { header: "Name", cell: (user) => <Link to={user.to}>{user.name}</Link> },
        { header: "Kind", width: 160, cell: (user) => user.kind },
        { header: "Status", width: 140, cell: (user) => <StatusBadge status={user.status} /> },
        { header: "Target name", cell: (user) => user.container ?? <Blank /> },
      ]}
    />
  );
}

import { UserPlus, Users, X } from "lucide-react";
import { useState } from "react";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { refuse } from "../api/operation";
import { useDenial, useSession } from "../api/session";
import { Button } from "../ui/Button";
import { ComboField } from "../ui/ComboField";
import { confirm } from "../ui/confirm";
import { DataTable } from "../ui/DataTable";
import { openDialog } from "../ui/Dialog";
import { Badge, EmptyState } from "../ui/feedback";
import { FormDialog } from "../ui/FormDialog";
import { toast } from "../ui/toast";
import { AddOwnerDocument, type OwnedKind, OwnerCandidatesDocument, type OwnerFragment, RemoveOwnerDocument } from "./components.gen";
import { useSubject } from "./subject";

interface OwnersProps {
  kind: OwnedKind;
  id: string;
  /** `owners { ...Owner }` */
  owners: OwnerFragment[];
  /** Why the user may not change them: `denialOf(canChange)`. */
  denial: string | undefined;
}

export default function OwnersTab() {
  return <Owners {...useSubject()} />;
}

export function Owners({ kind, id, owners, denial }: OwnersProps) {
  const { me } = useSession();

  async function remove(owner: OwnerFragment) {
    const body = "Unless your role lets you change what others own, you will not be able to change this any more.";
    if (owner.id === me.id && !(await confirm({ title: "Give up your ownership?", body, action: "Remove me", danger: true }))) return;
    await mutate(RemoveOwnerDocument, { kind, id, user: owner.id });
    toast(`${owner.name} is no longer an owner.`);
  }

  return (
    <div className="stack narrow">
      <div className="row between">
        <p className="muted">Owners can change this {kind.toLowerCase()}. So can anyone whose role is accountable for all of them.</p>
        <Button icon={UserPlus} disabledReason={denial} onPress={() => openDialog(() => <AddOwner {...{ kind, id, owners }} />)}>
          Add owner
        </Button>
      </div>
      <DataTable
        label="Owners"
        list={{ rows: owners }}
        empty={<EmptyState icon={Users} title="No owners" />}
        columns={[
          {
            header: "Name",
            cell: (owner) => (
              <span className="row">
                <span className="avatar" aria-hidden>
                  {Array.from(owner.name)[0]}
                </span>
                {owner.name}
                {owner.id === me.id && <Badge>You</Badge>}
                {owner.disabled && <Badge tone="warning">Disabled</Badge>}
              </span>
            ),
          },
          {
            header: "Remove",
            hideHeader: true,
            width: 52,
            cell: (owner) => (
              <Button
                variant="ghost"
                small
                icon={X}
                label={`Remove ${owner.name}`}
                disabledReason={denial ?? (owners.length === 1 && "The last owner stays. Add another one first.")}
                onPress={() => remove(owner)}
              />
            ),
          },
        ]}
      />
    </div>
  );
}

function AddOwner({ kind, id, owners }: Omit<OwnersProps, "denial">) {
  const [user, setUser] = useState("");
  const mayListUsers = !useDenial("administration", "INFORMED");
  const users = useApi(OwnerCandidatesDocument, {}, { enabled: mayListUsers }).data?.users.nodes ?? [];
  const suggestions = users
    .filter((candidate) => !candidate.disabled && !owners.some((owner) => owner.id === candidate.id))
    .map(({ name, email }) => ({ value: name, note: email ?? undefined }));

  async function add() {
    refuse({ user: !user && "Enter a user’s name." });
    await mutate(AddOwnerDocument, { kind, id, user });
    toast(`${user} is now an owner.`);
  }

  return (
    <FormDialog title="Add owner" action="Add" onSubmit={add}>
      <ComboField
        label="User"
        name="user"
        autoFocus
        help="The user’s name in Sluice."
        suggestions={suggestions}
        value={user}
        onChange={setUser}
      />
    </FormDialog>
  );
}

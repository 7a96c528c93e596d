import { LockKeyhole, Pencil, Plus, Trash2 } from "lucide-react";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { refuse } from "../api/operation";
import { denialOf, useDenial } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { DataTable } from "../ui/DataTable";
import { openDialog } from "../ui/Dialog";
import { EmptyState } from "../ui/feedback";
import { TextField } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";
import { useDraft } from "../ui/hooks";
import { Blank } from "../ui/layout";
import { Menu, MenuItem } from "../ui/Menu";
import { toast } from "../ui/toast";
import { DeleteSecretDocument, PutSecretDocument, SecretsDocument, type SecretsQuery } from "./admin.gen";

type Secret = SecretsQuery["secrets"][number];

const edit = (secret?: Secret) => openDialog(() => <SecretDialog secret={secret} />);

async function remove({ id, name }: Secret) {
  const body = "Its value cannot be brought back. A secret that a connection refers to is not deleted.";
  if (!(await confirm({ title: `Delete the secret ${name}?`, body, action: "Delete", danger: true }))) return;
  await mutate(DeleteSecretDocument, { id });
  toast(`${name} is deleted.`);
}

export function Secrets() {
  const { data, error } = useApi(SecretsDocument, {});
  const denial = useDenial("exportTargets", "CONSULTED");
  return (
    <div className="stack">
      <div className="row between">
        <p className="muted">Passwords and keys that connections refer to by name. They are stored encrypted, and never shown.</p>
        <Button variant="primary" icon={Plus} disabledReason={denial} onPress={() => edit()}>
          Add secret
        </Button>
      </div>
      <DataTable
        label="Secrets"
        list={{ rows: data?.secrets, error }}
        empty={
          <EmptyState icon={LockKeyhole} title="No named secrets">
            Where several connections share a password, keep it here. You then change it in one place.
          </EmptyState>
        }
        columns={[
          { header: "Name", width: 300, cell: (secret) => <span className="strong">{secret.name}</span> },
          { header: "Description", cell: (secret) => secret.description || <Blank /> },
          {
            header: "Actions",
            hideHeader: true,
            width: 46,
            cell: (secret) => (
              <Menu label={`Actions for ${secret.name}`}>
                <MenuItem icon={Pencil} disabledReason={denialOf(secret.canChange)} onAction={() => edit(secret)}>
                  Edit
                </MenuItem>
                <MenuItem icon={Trash2} danger disabledReason={denialOf(secret.canChange)} onAction={() => remove(secret)}>
                  Delete
                </MenuItem>
              </Menu>
            ),
          },
        ]}
      />
    </div>
  );
}

function SecretDialog({ secret }: { secret?: Secret }) {
  const existing = useApi(SecretsDocument, {}).data?.secrets ?? [];
  const { values, bind } = useDraft({ name: secret?.name ?? "", description: secret?.description ?? "", value: "" });

  async function save() {
    // putSecret would give a secret of that name the new value.
    const taken = !secret && existing.some(({ name }) => name.toLowerCase() === values.name.toLowerCase());
    refuse({
      "input.name": (!values.name && "Enter a name.") || (taken && "There is a secret of this name. Edit it, or choose another name."),
      "input.value": !secret && !values.value && "Enter the value.",
    });
    await mutate(PutSecretDocument, { input: { ...values, value: values.value || undefined } });
    toast("The secret is saved.");
  }

  return (
    <FormDialog title={secret ? `Edit ${secret.name}` : "Add secret"} action={secret ? "Save" : "Add"} onSubmit={save}>
      {!secret && <TextField label="Name" name="input.name" autoFocus {...bind("name")} />}
      <TextField
        label="Value"
        name="input.value"
        type="password"
        autoComplete="new-password"
        autoFocus={Boolean(secret)}
        placeholder={secret && "Stored. Type to replace it"}
        {...bind("value")}
      />
      <TextField label="Description" name="input.description" optional {...bind("description")} />
    </FormDialog>
  );
}

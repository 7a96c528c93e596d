import { Pencil, Plus, Trash2 } from "lucide-react";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { refuse } from "../api/operation";
import { type Claim, claimNames, useDenial } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { DataTable } from "../ui/DataTable";
import { openDialog } from "../ui/Dialog";
import { Badge, type Tone } from "../ui/feedback";
import { Choice, TextField } from "../ui/fields";
import { humanize } from "../ui/format";
import { FormDialog } from "../ui/FormDialog";
import { useDraft } from "../ui/hooks";
import { Blank } from "../ui/layout";
import { Menu, MenuItem } from "../ui/Menu";
import { toast } from "../ui/toast";
import { CreateRoleDocument, DeleteRoleDocument, type Level, type RoleFragment, RolesDocument, UpdateRoleDocument } from "./admin.gen";

const claims = Object.keys(claimNames) as Claim[];
const tones: Record<Level, Tone> = { NONE: "neutral", INFORMED: "neutral", CONSULTED: "info", ACCOUNTABLE: "success" };
const levelOptions = (Object.keys(tones) as Level[]).map((value) => ({ value, label: humanize(value) }));
const noLevels: Record<Claim, Level> = { streams: "NONE", exportTargets: "NONE", records: "NONE", administration: "NONE" };

const meanings: Record<Claim, Record<Level, string>> = {
  streams: {
    NONE: "Sees no streams, connections or pipelines.",
    INFORMED: "Reads streams, connections and pipelines.",
    CONSULTED: "Creates them, and changes and controls those they own.",
    ACCOUNTABLE: "Changes and controls all of them.",
  },
  exportTargets: {
    NONE: "Sees no export targets’ settings.",
    INFORMED: "Reads export targets’ settings, without secrets.",
    CONSULTED: "Creates targets and changes those they own, and so decides where records go.",
    ACCOUNTABLE: "Changes all targets, and so decides where records go.",
  },
  records: {
    NONE: "Sees no record’s values.",
    INFORMED: "Reads records, previews and vocabularies.",
    CONSULTED: "Also imports, writes and deletes records, and declares keys.",
    ACCOUNTABLE: "Also changes the types of keys.",
  },
  administration: {
    NONE: "Manages only their own tokens.",
    INFORMED: "Reads users, roles, tokens and the audit log.",
    CONSULTED: "The same as informed.",
    ACCOUNTABLE: "Changes users, roles and feature flags. They can give anyone any role, so this amounts to everything.",
  },
};

const edit = (role?: RoleFragment) => openDialog(() => <RoleDialog role={role} />);

async function remove({ id, name }: RoleFragment) {
  const body = "The users who have this role lose it at once.";
  if (!(await confirm({ title: `Delete the role ${name}?`, body, action: "Delete", danger: true }))) return;
  await mutate(DeleteRoleDocument, { id });
  toast(`${name} is deleted.`);
}

export function Roles() {
  const { data, error } = useApi(RolesDocument, {});
  const denial = useDenial("administration", "ACCOUNTABLE");
  return (
    <div className="stack">
      <div className="row between">
        <p className="muted">Informed reads. Consulted also creates, and changes what they own. Accountable changes anything.</p>
        <Button variant="primary" icon={Plus} disabledReason={denial} onPress={() => edit()}>
          Add role
        </Button>
      </div>
      <DataTable
        label="Roles"
        list={{ rows: data?.roles, error }}
        columns={[
          {
            header: "Name",
            width: 220,
            cell: (role) => (
              <span className="row">
                <span className="strong truncate">{role.name}</span>
                {role.builtIn && <Badge>Built in</Badge>}
              </span>
            ),
          },
          { header: "Description", cell: (role) => role.description || <Blank /> },
          ...claims.map((claim) => ({
            header: claimNames[claim],
            width: 128,
            cell: ({ levels: { [claim]: level } }: RoleFragment) =>
              level === "NONE" ? (
                <span className="muted">None</span>
              ) : (
                <Badge tone={tones[level]} title={meanings[claim][level]}>
                  {humanize(level)}
                </Badge>
              ),
          })),
          {
            header: "Actions",
            hideHeader: true,
            width: 46,
            cell: (role) => {
              const reason = denial ?? (role.builtIn && "A built-in role cannot be changed.");
              return (
                <Menu label={`Actions for ${role.name}`}>
                  <MenuItem icon={Pencil} disabledReason={reason} onAction={() => edit(role)}>
                    Edit
                  </MenuItem>
                  <MenuItem icon={Trash2} danger disabledReason={reason} onAction={() => remove(role)}>
                    Delete
                  </MenuItem>
                </Menu>
              );
            },
          },
        ]}
      />
    </div>
  );
}

function RoleDialog({ role }: { role?: RoleFragment }) {
  const { values, bind, set } = useDraft({
    name: role?.name ?? "",
    description: role?.description ?? "",
    levels: role?.levels ?? noLevels,
  });

  async function save() {
    refuse({ "input.name": !values.name && "Enter a name." });
    await (role ? mutate(UpdateRoleDocument, { id: role.id, input: values }) : mutate(CreateRoleDocument, { input: values }));
    toast("The role is saved.");
  }

  return (
    <FormDialog title={role ? `Edit ${role.name}` : "Add role"} action={role ? "Save" : "Add"} onSubmit={save}>
      <TextField label="Name" name="input.name" autoFocus {...bind("name")} />
      <TextField label="Description" name="input.description" optional {...bind("description")} />
      {claims.map((claim) => (
        <Choice
          key={claim}
          label={claimNames[claim]}
          look="segments"
          options={levelOptions}
          help={meanings[claim][values.levels[claim]]}
          value={values.levels[claim]}
          onChange={(level) => set({ levels: { ...values.levels, [claim]: level } })}
        />
      ))}
    </FormDialog>
  );
}

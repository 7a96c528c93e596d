import { KeyRound, Pencil, SearchX, Unlink, UserCheck, UserPlus, UserX } from "lucide-react";
import { mutate } from "../api/client";
import { useApi, usePaged } from "../api/hooks";
import { refuse } from "../api/operation";
import { useDenial, useSession } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { DataTable } from "../ui/DataTable";
import { openDialog } from "../ui/Dialog";
import { Badge, EmptyState } from "../ui/feedback";
import { Checkbox, SearchField, TextField } from "../ui/fields";
import { FieldProblem } from "../ui/Form";
import { FormDialog } from "../ui/FormDialog";
import { useDraft, useSearchParam } from "../ui/hooks";
import { Blank, Time } from "../ui/layout";
import { searched } from "../ui/lists";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import { toast } from "../ui/toast";
import { CreateUserDocument, RolesDocument, UpdateUserDocument, type UserFragment, UsersDocument } from "./admin.gen";

const edit = (user?: UserFragment) => openDialog(() => <UserDialog user={user} />);

const rolesOf = ({ roles, providerRoles }: UserFragment) =>
  [...roles.map(({ name }) => name), ...providerRoles.map(({ name }) => `${name} (from sign-in)`)].join(", ");

export function Users() {
  const { me } = useSession();
  const [search, setSearch] = useSearchParam("search");
  const list = usePaged(UsersDocument, {}, (result) => result.users);
  return (
    <div className="stack">
      <div className="row between">
        <p className="muted grow">The people and programs that may use Sluice. Their roles say what they may do.</p>
        <SearchField label="Search users" value={search} onChange={setSearch} />
        <Button variant="primary" icon={UserPlus} disabledReason={useDenial("administration", "ACCOUNTABLE")} onPress={() => edit()}>
          Add user
        </Button>
      </div>
      <DataTable
        label="Users"
        list={{ ...list, rows: searched(list.rows, search, (user) => [user.name, user.email, rolesOf(user)]) }}
        empty={
          <EmptyState icon={SearchX} title="No users match">
            The search looks at names, e-mail addresses and roles.
          </EmptyState>
        }
        columns={[
          {
            header: "Name",
            cell: (user) => (
              <span className="row">
                <span className="avatar" aria-hidden>
                  {Array.from(user.name)[0]}
                </span>
                <span className="strong truncate">{user.name}</span>
                {user.id === me.id && <Badge>You</Badge>}
                {user.disabled && <Badge tone="warning">Disabled</Badge>}
              </span>
            ),
          },
          { header: "E-mail", cell: (user) => user.email ?? <Blank /> },
          { header: "Roles", cell: (user) => rolesOf(user) || <Blank /> },
          { header: "Added", width: 140, cell: (user) => <Time at={user.createdAt} /> },
          { header: "Actions", hideHeader: true, width: 46, cell: (user) => <UserMenu user={user} /> },
        ]}
      />
    </div>
  );
}

function UserMenu({ user }: { user: UserFragment }) {
  const { id, name, disabled } = user;
  const denial = useDenial("administration", "ACCOUNTABLE") ?? (id === "admin" && "The built-in administrator cannot be changed.");

  async function toggle() {
    const body = "Their tokens and sign-ins are refused from now on. What they own stays, and you can enable them again.";
    if (!disabled && !(await confirm({ title: `Disable ${name}?`, body, action: "Disable", danger: true }))) return;
    await mutate(UpdateUserDocument, { id, input: { disabled: !disabled } });
    toast(`${name} is ${disabled ? "enabled" : "disabled"}.`);
  }

  async function unlink() {
    const body = "This ends their sessions and removes the roles that their sign-in gave. Their next sign-in is matched by e-mail address.";
    if (!(await confirm({ title: `Unlink the sign-in of ${name}?`, body, action: "Unlink", danger: true }))) return;
    await mutate(UpdateUserDocument, { id, input: { unlink: true } });
    toast("The sign-in is unlinked.");
  }

  return (
    <Menu label={`Actions for ${name}`}>
      <MenuItem icon={Pencil} disabledReason={denial} onAction={() => edit(user)}>
        Edit
      </MenuItem>
      <MenuItem icon={KeyRound} to={`/admin/tokens?user=${id}`}>
        API tokens
      </MenuItem>
      <MenuSeparator />
      {user.linked && (
        <MenuItem icon={Unlink} disabledReason={denial} onAction={unlink}>
          Unlink sign-in
        </MenuItem>
      )}
      <MenuItem icon={disabled ? UserCheck : UserX} danger={!disabled} disabledReason={denial} onAction={toggle}>
        {disabled ? "Enable" : "Disable"}
      </MenuItem>
    </Menu>
  );
}

function UserDialog({ user }: { user?: UserFragment }) {
  const roles = useApi(RolesDocument, {}).data?.roles ?? [];
  const { values, bind, set } = useDraft({
    name: user?.name ?? "",
    email: user?.email ?? "",
    roles: user?.roles.map(({ id }) => id) ?? [],
  });

  async function save() {
    refuse({ "input.name": !values.name && "Enter a name." });
    const input = { ...values, email: values.email || null };
    await (user ? mutate(UpdateUserDocument, { id: user.id, input }) : mutate(CreateUserDocument, { input }));
    toast(user ? "The user is saved." : `${values.name} is added, and needs a token or a sign-in to get in.`);
  }

  return (
    <FormDialog title={user ? `Edit ${user.name}` : "Add user"} action={user ? "Save" : "Add"} onSubmit={save}>
      <TextField label="Name" name="input.name" autoFocus {...bind("name")} />
      <TextField
        label="E-mail"
        name="input.email"
        type="email"
        optional
        help="Whoever first signs in with this address becomes this user."
        {...bind("email")}
      />
      <fieldset className="stack tight">
        <legend className="strong">Roles</legend>
        {roles.map(({ id, name, description }) => (
          <Checkbox
            key={id}
            label={name}
            help={description}
            value={values.roles.includes(id)}
            onChange={(on) => set({ roles: on ? [...values.roles, id] : values.roles.filter((other) => other !== id) })}
          />
        ))}
        <FieldProblem name="input.roles" />
      </fieldset>
    </FormDialog>
  );
}

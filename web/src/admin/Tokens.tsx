import { KeyRound, Plus } from "lucide-react";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { refuse } from "../api/operation";
import { useDenial, useSession } from "../api/session";
import { Button } from "../ui/Button";
import { confirm } from "../ui/confirm";
import { DataTable, dateTimeWidth } from "../ui/DataTable";
import { Dialog, openDialog } from "../ui/Dialog";
import { Alert, Badge, EmptyState } from "../ui/feedback";
import { SelectField, TextField } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";
import { useDraft, useSearchParam } from "../ui/hooks";
import { CodeBlock, Time } from "../ui/layout";
import { toast } from "../ui/toast";
import { CreateTokenDocument, RevokeTokenDocument, TokensDocument, UsersDocument } from "./admin.gen";

const lifetimes = [
  { value: "7", label: "In 7 days" },
  { value: "30", label: "In 30 days" },
  { value: "90", label: "In 90 days" },
  { value: "365", label: "In a year" },
  { value: "", label: "Never" },
];

const never = <span className="muted">Never</span>;

export function Tokens() {
  const { me } = useSession();
  const [chosen, choose] = useSearchParam("user");
  const user = chosen || me.id;
  const mayListUsers = !useDenial("administration", "INFORMED");
  const users = useApi(UsersDocument, {}, { enabled: mayListUsers }).data?.users.nodes;
  const denialForOthers = useDenial("administration", "ACCOUNTABLE");
  const denial = user === me.id ? undefined : denialForOthers;
  const { data, error, dataUpdatedAt } = useApi(TokensDocument, { user });

  async function revoke({ id, name }: { id: string; name: string }) {
    const body =
      "Whoever uses it, in a program or to sign in here, is refused from now on. The tokens that its user made for themselves with it are revoked too. This cannot be undone.";
    if (!(await confirm({ title: `Revoke ${name}?`, body, action: "Revoke", danger: true }))) return;
    await mutate(RevokeTokenDocument, { id, user });
    toast(`${name} is revoked.`);
  }

  return (
    <div className="stack">
      <div className="row between">
        <p className="muted grow">A token acts as its user: to sign in here, in the command line or in a program.</p>
        {users && (
          <SelectField
            label="Tokens of"
            hideLabel
            options={users.map(({ id, name }) => ({ value: id, label: id === me.id ? "Your tokens" : `Tokens of ${name}` }))}
            value={user}
            onChange={choose}
          />
        )}
        <Button variant="primary" icon={Plus} disabledReason={denial} onPress={() => openDialog(() => <TokenDialog user={user} />)}>
          Create token
        </Button>
      </div>
      <DataTable
        label="API tokens"
        list={{ rows: data?.tokens, error }}
        empty={
          <EmptyState icon={KeyRound} title="No tokens">
            Create one for each program or computer, so that each can be revoked on its own.
          </EmptyState>
        }
        columns={[
          { header: "Name", cell: (token) => <span className="strong">{token.name}</span> },
          { header: "Created", width: 170, cell: (token) => <Time at={token.createdAt} /> },
          { header: "Last used", width: 170, cell: ({ lastUsedAt }) => (lastUsedAt ? <Time at={lastUsedAt} /> : never) },
          {
            header: "Expires",
            width: dateTimeWidth,
            cell: ({ expiresAt }) =>
              !expiresAt ? (
                never
              ) : Date.parse(expiresAt) < dataUpdatedAt ? (
                <Badge tone="warning">Expired</Badge>
              ) : (
                <Time at={expiresAt} exact />
              ),
          },
          {
            header: "Revoke",
            hideHeader: true,
            width: 90,
            cell: (token) => (
              <Button variant="ghost" small aria-label={`Revoke ${token.name}`} disabledReason={denial} onPress={() => revoke(token)}>
                Revoke
              </Button>
            ),
          },
        ]}
      />
    </div>
  );
}

function TokenDialog({ user }: { user: string }) {
  const { values, bind } = useDraft({ name: "", days: "90" });

  async function create() {
    const { name, days } = values;
    refuse({ "input.name": !name && "Enter a name." });
    const expiresAt = days ? new Date(Date.now() + Number(days) * 86_400_000).toISOString() : undefined;
    const { secret } = await mutate(CreateTokenDocument, { input: { name, user, expiresAt } });
    openDialog((close) => (
      <Dialog title="Copy the token now">
        <CodeBlock text={secret ?? ""} />
        <Alert tone="warning">It is shown only this once. Keep it as you would a password.</Alert>
        <div className="dialog-actions">
          <Button variant="primary" onPress={close}>
            Done
          </Button>
        </div>
      </Dialog>
    ));
  }

  return (
    <FormDialog title="Create token" action="Create" onSubmit={create}>
      <TextField label="Name" name="input.name" autoFocus help="What it is for, such as “nightly import”." {...bind("name")} />
      <SelectField
        label="Expires"
        name="input.expiresAt"
        options={lifetimes}
        help="If you signed in here with a token, a new one of your own ends no later than that one."
        {...bind("days")}
      />
    </FormDialog>
  );
}

import { useApi, usePaged } from "../api/hooks";
import { AuditLog } from "../components/AuditLog";
import { startOf } from "../components/Log";
import { SelectField, TextField } from "../ui/fields";
import { useDebounced, useSearchParam } from "../ui/hooks";
import { AuditDocument, type AuditKind, UsersDocument } from "./admin.gen";

const kindNames: Record<AuditKind, string> = {
  STREAM: "Streams",
  TERM: "Terms",
  FOLDER: "Folders",
  CONNECTION: "Connections",
  PIPELINE: "Pipelines",
  TARGET: "Export targets",
  RECORD: "Records",
  VOCABULARY: "Vocabularies",
  USER: "Users",
  ROLE: "Roles",
  TOKEN: "API tokens",
  SECRET: "Secrets",
  SECRET_KEY: "The secret key",
  FEATURE: "Feature flags",
};

const kinds = [{ value: "", label: "Everything" }, ...Object.entries(kindNames).map(([value, label]) => ({ value, label }))];

export function Audit() {
  const [kind, setKind] = useSearchParam("kind");
  const [resource, setResource] = useSearchParam("name");
  const [user, setUser] = useSearchParam("user");
  const [from, setFrom] = useSearchParam("from");
  const [to, setTo] = useSearchParam("to");
  const users = useApi(UsersDocument, {}).data?.users.nodes ?? [];
  const where = {
    kind: Object.hasOwn(kindNames, kind) ? (kind as AuditKind) : undefined,
    resource: useDebounced(resource) || undefined,
    user: user || undefined,
    from: startOf(from),
    to: startOf(to, 1),
  };
  const list = usePaged(AuditDocument, { where }, (result) => result.auditLog, { keepPrevious: true });
  return (
    <div className="stack">
      <div className="row wrap">
        <SelectField label="Kind" options={kinds} value={kind} onChange={setKind} />
        <TextField label="Name" placeholder="Its whole name, or id" value={resource} onChange={setResource} />
        <SelectField
          label="Who"
          options={[{ value: "", label: "Anyone" }, ...users.map(({ id, name }) => ({ value: id, label: name }))]}
          value={user}
          onChange={setUser}
        />
        <TextField label="From" type="date" value={from} onChange={setFrom} />
        <TextField label="To" type="date" value={to} onChange={setTo} />
      </div>
      <AuditLog list={list} withResource />
    </div>
  );
}

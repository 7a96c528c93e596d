import { History, Undo2 } from "lucide-react";
import { Link } from "react-router";
import { mutate } from "../../api/client";
import { useApi, usePaged } from "../../api/hooks";
import { confirmLoss } from "../../components/confirmLoss";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/confirm";
import { Badge, EmptyState, Pending } from "../../ui/feedback";
import { SelectField } from "../../ui/fields";
import { useSearchParam } from "../../ui/hooks";
import { Card, CodeBlock, Disclosure, Time } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { saveAfterPlan } from "../plan/confirmations";
import { PlanRestoreDocument } from "../plan/plan.gen";
import type { StreamDetailsFragment } from "../stream.gen";
import { useStream } from "../useStream";
import { Diff } from "./Diff";
import { DefinitionDiffDocument, DefinitionsDocument, type DefinitionsQuery, RestoreStreamDocument } from "./history.gen";
import styles from "./history.module.css";

type Definition = NonNullable<DefinitionsQuery["stream"]>["definitions"]["nodes"][number];

const fieldsEffect = "Fields that come back have their values again, in the records that the stream still has.";

async function restore(stream: StreamDetailsFragment, version: number) {
  const { id } = stream;
  const title = `Restore version ${version}?`;
  const effect = "It is saved as the newest version, so you can go back again. The name, the description and the folder stay.";
  const save = (confirm = false) => mutate(RestoreStreamDocument, { id, version, expectedVersion: stream.version, confirm });
  // The version may have a target although the stream has none now.
  if (stream.type === "EXPORT") {
    const consequences = () => <p>{effect} The target is then updated, as after any edit.</p>;
    const question = { title, action: "Restore", consequences };
    if (!(await saveAfterPlan({ ...question, query: PlanRestoreDocument, variables: { id, version }, save }))) return;
  } else {
    if (!(await confirm({ title, action: "Restore", body: `${effect} ${fieldsEffect}` }))) return;
    if (!(await confirmLoss("Restore", save))) return;
  }
  toast(`Version ${version} is restored.`);
}

export function HistoryTab() {
  const { id } = useStream().stream;
  const [chosen] = useSearchParam("version");
  const { rows, error, loadMore } = usePaged(DefinitionsDocument, { id }, (result) => result.stream?.definitions);
  if (!rows) return <Pending error={error} />;
  const shown = rows.find(({ version }) => String(version) === chosen) ?? rows[0];
  if (!shown) {
    return (
      <Card>
        <EmptyState icon={History} title="No saved versions">
          Each save keeps the definition, so that you can compare it with another or restore it.
        </EmptyState>
      </Card>
    );
  }
  return (
    <div className={styles.history}>
      <nav className={`card ${styles.versions}`} aria-label="Versions">
        {rows.map(({ version, savedAt, userName }, index) => (
          <Link key={version} to={`?version=${version}`} replace preventScrollReset aria-current={version === shown.version}>
            <span className="row between">
              <span className="strong">Version {version}</span>
              {index === 0 && <Badge tone="success">Current</Badge>}
            </span>
            <span className="muted small-text truncate">
              <Time at={savedAt} />, by {userName}
            </span>
          </Link>
        ))}
        {loadMore && (
          <Button variant="ghost" onPress={loadMore}>
            Show older versions
          </Button>
        )}
      </nav>
      <Version definition={shown} all={rows} />
    </div>
  );
}

function Version({ definition: { version, savedAt, userName, yaml }, all }: { definition: Definition; all: readonly Definition[] }) {
  const { stream, denial, exportDenial } = useStream();
  const [chosen, choose] = useSearchParam("against");
  const others = all.map((other) => other.version).filter((other) => other !== version);
  const against = others.find((other) => String(other) === chosen) ?? others.find((other) => other < version);
  const isCurrent = version === all[0]?.version;
  return (
    <Card
      title={`Version ${version}`}
      description={
        <>
          Saved by {userName} on <Time at={savedAt} exact />.
        </>
      }
      actions={
        <>
          {others.length > 0 && (
            <SelectField
              label="Compare with"
              hideLabel
              options={[
                ...(others.some((other) => other < version) ? [] : [{ value: "", label: "Compare with…" }]),
                ...others.map((other) => ({ value: String(other), label: `Compared with version ${other}` })),
              ]}
              value={String(against ?? "")}
              onChange={choose}
            />
          )}
          <Button
            icon={Undo2}
            disabledReason={(stream.type === "EXPORT" ? exportDenial : denial) ?? (isCurrent && "This is the current version.")}
            onPress={() => restore(stream, version)}
          >
            Restore
          </Button>
        </>
      }
    >
      {against === undefined ? (
        <CodeBlock text={yaml} />
      ) : (
        <>
          <Comparison id={stream.id} from={Math.min(against, version)} to={Math.max(against, version)} />
          <Disclosure title="The whole definition">
            <CodeBlock text={yaml} />
          </Disclosure>
        </>
      )}
    </Card>
  );
}

function Comparison(variables: { id: string; from: number; to: number }) {
  const { data, error } = useApi(DefinitionDiffDocument, variables);
  const text = data?.stream?.definitionDiff;
  if (text === undefined) return <Pending error={error} />;
  return text ? (
    <Diff label={`Changes from version ${variables.from} to version ${variables.to}`} text={text} />
  ) : (
    <p>The two are the same.</p>
  );
}

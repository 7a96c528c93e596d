import { usePaged } from "../api/hooks";
import { ValueChanges } from "../components/ValueChanges";
import { Button } from "../ui/Button";
import { Badge, Pending } from "../ui/feedback";
import { formatCount } from "../ui/format";
import { Facts, Time } from "../ui/layout";
import { RecordHistoryDocument, type RecordVersionFragment as Version } from "./records.gen";
import styles from "./records.module.css";
import { useRecord } from "./useRecord";

/** All that a version holds, as texts by name. */
function valuesOf(version: Version) {
  const list = (texts: string[]) => texts.join(", ") || null;
  const values: [string, string | null][] = [
    ["Name", version.name],
    ["Display name", version.displayName],
    ["Description", version.description],
    ["Other codes", list(version.codes)],
    ["Tags", list(version.tags)],
    ["Aliases", list(version.aliases)],
    ...version.properties.map(({ key, value }): [string, string] => [key, value]),
    ...version.outgoingEdges.map(({ type, to, properties }): [string, string] => [
      `Edge ${type} to ${to}`,
      list(properties.map(({ name, value }) => `${name}: ${value}`)) ?? "linked",
    ]),
  ];
  return new Map(values.filter(([, value]) => value !== null));
}

function changesBetween(older: Version, newer: Version) {
  const [before, after] = [valuesOf(older), valuesOf(newer)];
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((name) => ({ name, before: before.get(name) ?? null, after: after.get(name) ?? null }))
    .filter((change) => change.before !== change.after);
}

export function HistoryTab() {
  const { id, persistVersion } = useRecord();
  return <Versions key={persistVersion} id={id} />;
}

function Versions({ id }: { id: string }) {
  const { rows, error, hasMore, loadMore } = usePaged(RecordHistoryDocument, { id }, (result) => result.record?.history);
  if (!rows) return <Pending error={error} />;
  // The last one that has been read waits for the version that it is to be compared with.
  const shown = hasMore ? rows.slice(0, -1) : rows;
  return (
    <div className="stack narrow">
      <ol className={`stack ${styles.timeline}`} aria-label="Versions">
        {shown.map((version, index) => (
          <Entry key={version.persistVersion} version={version} older={rows[index + 1]} />
        ))}
      </ol>
      {error && <Pending error={error} />}
      {hasMore && (
        <div>
          <Button isPending={!loadMore} onPress={loadMore}>
            Show older versions
          </Button>
        </div>
      )}
    </div>
  );
}

function Entry({ version, older }: { version: Version; older: Version | undefined }) {
  const created = version.persistVersion === 1 || older?.deleted;
  return (
    <li className="card stack">
      <div className="row">
        <h2>Version {formatCount(version.persistVersion)}</h2>
        {version.deleted ? (
          <Badge tone="danger">Deleted</Badge>
        ) : created ? (
          <Badge tone="success">Created</Badge>
        ) : older ? (
          <Badge tone="info">Changed</Badge>
        ) : (
          <Badge>The oldest that is kept</Badge>
        )}
        <span className="grow" />
        <span className="muted">
          <Time at={version.modifiedDate} exact />
        </span>
      </div>
      {!version.deleted &&
        (older && !created ? <ValueChanges changes={changesBetween(older, version)} /> : <Facts facts={[...valuesOf(version)]} />)}
    </li>
  );
}

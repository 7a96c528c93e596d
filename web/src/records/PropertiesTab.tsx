import { TableProperties } from "lucide-react";
import { Link } from "react-router";
import { CopyButton } from "../ui/Button";
import { EmptyState } from "../ui/feedback";
import { SearchField } from "../ui/fields";
import { useSearchParam } from "../ui/hooks";
import { Card, Facts, Names, Time } from "../ui/layout";
import { searched } from "../ui/lists";
import { PlainTable } from "../ui/PlainTable";
import { typeLabel } from "../vocabularies/keyTypes";
import styles from "./records.module.css";
import { useRecord } from "./useRecord";

export function PropertiesTab() {
  const record = useRecord();
  const [search, setSearch] = useSearchParam("search");
  const shown = searched(record.properties, search, ({ key, value }) => [key, value]) ?? [];
  const names = (list: string[]) => (list.length > 0 ? <Names names={list} /> : null);
  return (
    <div className="with-aside">
      {record.properties.length === 0 ? (
        <Card>
          <EmptyState icon={TableProperties} title="This record has no properties">
            Properties are its values by vocabulary key. An import makes one of each column.
          </EmptyState>
        </Card>
      ) : (
        <Card title="Properties" actions={<SearchField label="Search properties" value={search} onChange={setSearch} />}>
          <PlainTable label="Properties" headers={["Key", "Value", "Type"]} className={styles.properties}>
            {shown.map(({ key, type, value }) => (
              <tr key={key}>
                <td className="muted">{key}</td>
                <td className={type === "JSON" ? "mono" : undefined}>{value || <i className="muted">empty text</i>}</td>
                <td className="muted">{typeLabel(type)}</td>
              </tr>
            ))}
          </PlainTable>
          {shown.length === 0 && <p className="muted">No key or value has this text.</p>}
        </Card>
      )}
      <Card title="Details">
        <Facts
          facts={[
            ["Name", record.name],
            record.displayName !== null && ["Display name", record.displayName],
            ["Origin code", <Copyable text={record.originCode} what="origin code" />],
            ["Id", <Copyable text={record.id} what="Id" />],
            record.codes.length > 0 && ["Other codes", record.codes.map((code) => <p key={code}>{code}</p>)],
            ["Tags", names(record.tags)],
            ["Aliases", names(record.aliases)],
            ["Created", <Time at={record.createdDate} />],
            [
              "Changed",
              <Link to="history">
                <Time at={record.modifiedDate} />
              </Link>,
            ],
          ]}
        />
      </Card>
    </div>
  );
}

function Copyable({ text, what }: { text: string; what: string }) {
  return (
    <span className="row top snug">
      <code className="grow">{text}</code>
      <CopyButton text={text} label={`Copy the ${what}`} />
    </span>
  );
}

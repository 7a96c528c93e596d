import type { SchemaFragment } from "../components/flow.gen";
import { Badge } from "../ui/feedback";
import { PlainTable } from "../ui/PlainTable";

/** A schema for reading. */
export function SchemaSummary({ label, schema: { fields, primaryKey, partitionKey } }: { label: string; schema: SchemaFragment }) {
  return (
    <PlainTable label={label} headers={["Field", "Type"]}>
      {fields.map(({ name, type }) => (
        <tr key={name}>
          <td>
            <span className="row wrap">
              <code>{name}</code>
              {primaryKey.includes(name) && <Badge tone="info">Primary key</Badge>}
              {partitionKey.includes(name) && <Badge>Partition key</Badge>}
            </span>
          </td>
          <td className="mono muted">{type}</td>
        </tr>
      ))}
    </PlainTable>
  );
}

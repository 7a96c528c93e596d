import { SearchX } from "lucide-react";
import { Link } from "react-router";
import { usePaged } from "../../api/hooks";
import { explainColumn, openExplanation } from "../../components/Explanation";
import { DataTable } from "../../ui/DataTable";
import { EmptyState } from "../../ui/feedback";
import { Null } from "../../ui/layout";
import { type FieldType, StreamDataDocument } from "../stream.gen";
import { useStream } from "../useStream";
import { Warnings } from "../Warnings";
import { NoExportTarget } from "./MappingsTab";
import { defaultProperties } from "./mappings";

const builtIn = [...defaultProperties, "ChangeType", "Sequence", "EventId"];
const widths: Partial<Record<FieldType, number>> = { UUID: 340, DATETIME: 250, INTEGER: 130, BOOLEAN: 110, DATE: 120 };

export function DataTab() {
  const { stream } = useStream();
  const list = usePaged(StreamDataDocument, { id: stream.id }, (result) => result.stream?.data, { enabled: stream.export !== null });
  if (!stream.export) return <NoExportTarget>The rows depend on the target and on the properties that you select for it.</NoExportTarget>;

  // What the steward chose is what they came to see.
  const columns = (list.firstPage?.stream?.data.columns ?? [])
    .map((column, index) => ({ ...column, index }))
    .sort((a, b) => Number(builtIn.includes(a.name)) - Number(builtIn.includes(b.name)));
  type Row = NonNullable<typeof list.rows>[number];
  const explain = ({ recordId }: Row) => openExplanation({ stream: stream.id, record: recordId }, "this row");
  return (
    <div className="stack">
      <p className="muted">
        The rows exactly as they would be sent now, after the actions. Your fields come first here, and then the default properties.
      </p>
      <Warnings stream={stream} />
      <DataTable
        label="Rows to send"
        list={list}
        rowKey={(row) => row.recordId}
        onRowClick={explain}
        empty={
          <EmptyState icon={SearchX} title="No records match">
            Check the filters on the Configuration tab.
          </EmptyState>
        }
        columns={[
          explainColumn(explain),
          Boolean(list.rows?.some((row) => row.error)) && {
            header: "Problem",
            width: 360,
            cell: ({ error, recordId }) =>
              error && (
                <Link to={`/records/${recordId}`} title={error}>
                  <span className="danger-text">{error}</span>
                </Link>
              ),
          },
          ...columns.map(({ name, type, index }) => ({
            header: name,
            width: name === "PersistHash" || name === "OriginEntityCode" ? 240 : widths[type],
            align: type === "INTEGER" || type === "NUMBER" ? ("end" as const) : undefined,
            cell: ({ values, error }: Row) => !error && (values[index] ?? <Null />),
          })),
        ]}
      />
    </div>
  );
}

import { Link } from "react-router";
import { useApi } from "../../api/hooks";
import { CopyButton } from "../../ui/Button";
import { Alert, Badge, Pending } from "../../ui/feedback";
import { formatCount, plural, sentence } from "../../ui/format";
import { Blank, Card } from "../../ui/layout";
import { PlainTable } from "../../ui/PlainTable";
import { recordAddress } from "../addresses";
import { ErasureReportDocument, type ErasureReportQuery } from "./erasure.gen";

type Standing = NonNullable<ErasureReportQuery["erasureReport"]>;

const copyStates = {
  DELETED: { label: "Deleted", tone: "success" },
  PENDING: { label: "Pending", tone: "info" },
  UNREACHABLE: { label: "Out of reach", tone: "warning" },
  ABSENT: { label: "Not there", tone: "neutral" },
} as const;

/** How an erasure stands. It is read again and again, as pending deletions finish in the background. */
export function Report({ id }: { id: string }) {
  const { data, error } = useApi(ErasureReportDocument, { id }, { poll: 2000 });
  if (!data) return <Pending error={error} />;
  const report = data.erasureReport;
  if (!report) return null;
  return (
    <>
      <Copies id={id} {...report} />
      {report.linkedRecordCount > 0 && <LinkedRecords {...report} />}
    </>
  );
}

function asText(id: string, { copies, linkedRecords }: Standing) {
  return [
    `Erased ${id}`,
    ...copies.map(({ place, through, state, reason }) => `${copyStates[state].label}: ${place}, through ${through}. ${reason ?? ""}`),
    ...linkedRecords.map(({ code, sharedFields }) => `Linked: ${code} ${sharedFields.join(", ")}`),
  ].join("\n");
}

function Copies({ id, ...report }: { id: string } & Standing) {
  const { versions, copies } = report;
  const unreachable = copies.filter(({ state }) => state === "UNREACHABLE").length;
  return (
    <Card
      title="The record is erased"
      description={`${plural(versions, "version")} of ${id} purged. ${copies.length === 0 ? "No stream or connection has taken it anywhere." : ""}`}
      actions={<CopyButton text={asText(id, report)} label="Copy this report" />}
    >
      {unreachable > 0 && (
        <Alert tone="warning" title={`${plural(unreachable, "copy", "copies")} must be removed by hand`}>
          This report stays until the erasure is lifted.
        </Alert>
      )}
      {copies.length > 0 && (
        <PlainTable label="Copies" headers={["Place", "Through", "Copy", "Reason"]}>
          {copies.map(({ place, through, state, reason }, index) => (
            <tr key={index}>
              <td>{place}</td>
              <td>{through}</td>
              <td>
                <Badge tone={copyStates[state].tone}>{copyStates[state].label}</Badge>
              </td>
              <td>{reason ? sentence(reason) : <Blank />}</td>
            </tr>
          ))}
        </PlainTable>
      )}
    </Card>
  );
}

function LinkedRecords({ linkedRecords, linkedRecordCount }: Standing) {
  const shown = linkedRecords.length < linkedRecordCount ? ` The first ${formatCount(linkedRecords.length)} are listed.` : "";
  return (
    <Card
      title={plural(linkedRecordCount, "linked record")}
      description={`A record that had an edge to or from it keeps its own values. Edit or erase those that are about the same person.${shown}`}
    >
      <PlainTable label="Linked records" headers={["Record", "Fields that had the erased values"]}>
        {linkedRecords.map(({ id, code, sharedFields }) => (
          <tr key={id}>
            <td>
              <Link to={recordAddress(code)}>{code}</Link>
            </td>
            <td>{sharedFields.length > 0 ? sharedFields.join(", ") : <Blank />}</td>
          </tr>
        ))}
      </PlainTable>
    </Card>
  );
}

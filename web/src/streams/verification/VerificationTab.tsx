import { CalendarClock, ShieldCheck, ShieldOff, Wrench } from "lucide-react";
import { useEffect } from "react";
import { Link } from "react-router";
import { mutate } from "../../api/client";
import { useApi, usePaged } from "../../api/hooks";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/confirm";
import { DataTable } from "../../ui/DataTable";
import { openDialog } from "../../ui/Dialog";
import { EmptyState, Pending } from "../../ui/feedback";
import { formatCount, sentence } from "../../ui/format";
import { useSearchParam } from "../../ui/hooks";
import { Card, Time } from "../../ui/layout";
import { useStream } from "../useStream";
import { Result } from "./Result";
import { describeSchedule, ScheduleDialog } from "./ScheduleDialog";
import { isUnderWay, Verdict } from "./Verdict";
import { type VerificationFragment, VerificationsDocument, VerificationStatusDocument, VerifyStreamDocument } from "./verification.gen";

const counts = { checked: "Checked", missing: "Missing", extra: "Extra", different: "Different", repaired: "Repaired" } as const;

export function VerificationTab() {
  const { stream, denial } = useStream();
  const { id } = stream;
  const [chosen, choose] = useSearchParam("run");
  const { data, error, refetch } = useApi(VerificationStatusDocument, { id }, { poll: 5000 });
  const list = usePaged(VerificationsDocument, { id }, (result) => result.stream?.verifications, { poll: 1000 });
  const newestEnded = list.rows?.find((run) => !isUnderWay(run))?.id;
  // The header says when the stream was last verified, and a stream can be verified only in some statuses.
  useEffect(() => void refetch(), [newestEnded, stream.status, refetch]);
  if (!data?.stream || !list.rows) return <Pending error={error ?? list.error} />;

  const { unverifiableReason, verifySchedule: schedule, lastVerification } = data.stream;
  const shown = list.rows.find((run) => run.id === chosen) ?? list.rows[0];
  const obstacle = denial ?? unverifiableReason ?? (list.rows.some(isUnderWay) && "A verification is under way.");

  async function verify(repair: boolean) {
    const body = `Missing and different rows are sent again, and rows that do not belong in ${stream.export?.name} are deleted. Changes that were made there by hand are lost. All other rows stay as they are.`;
    if (repair && !(await confirm({ title: "Verify and repair the target?", body, action: "Repair" }))) return;
    await mutate(VerifyStreamDocument, { id, repair });
    choose("");
  }

  return (
    <div className="stack">
      <div className="row between wrap">
        <p className="muted grow">
          {schedule ? (
            <>
              {describeSchedule(schedule)} The next is due on <Time at={schedule.nextRunAt} exact />.
            </>
          ) : (
            "Reads the target itself, and compares each value with what it should hold. Changes go on flowing."
          )}
        </p>
        <div className="row">
          <Button
            icon={CalendarClock}
            disabledReason={denial}
            onPress={() => openDialog(() => <ScheduleDialog id={id} saved={schedule} />)}
          >
            Schedule
          </Button>
          <Button icon={Wrench} disabledReason={obstacle} onPress={() => verify(true)}>
            Verify and repair
          </Button>
          <Button variant="primary" icon={ShieldCheck} disabledReason={obstacle} onPress={() => verify(false)}>
            Verify now
          </Button>
        </div>
      </div>
      {shown ? (
        <Result verification={shown} holds={shown.id === lastVerification?.id && !stream.monitoring.indicators.includes("INCOMPLETE")} />
      ) : (
        <Card>
          {unverifiableReason ? (
            <EmptyState icon={ShieldOff} title="This stream cannot be verified">
              {sentence(unverifiableReason)}
            </EmptyState>
          ) : (
            <EmptyState icon={ShieldCheck} title="Not verified yet">
              A verification finds the rows that were deleted, added or edited in the target by anything but Sluice. It changes nothing
              unless you ask it to repair.
            </EmptyState>
          )}
        </Card>
      )}
      {list.rows.length > 1 && (
        <section className="stack tight">
          <h2>All verifications</h2>
          <DataTable
            label="Verifications"
            list={list}
            onRowClick={(run) => choose(run.id)}
            columns={[
              {
                header: "Requested",
                cell: (run) => (
                  <Link to={`?run=${run.id}`} replace aria-current={run === shown}>
                    <Time at={run.requestedAt} exact />
                  </Link>
                ),
              },
              { header: "Trigger", width: 110, cell: (run) => (run.manual ? "Manual" : "Schedule") },
              { header: "Result", width: 150, cell: (run) => <Verdict verification={run} /> },
              ...Object.entries(counts).map(([name, header]) => ({
                header,
                width: 110,
                align: "end" as const,
                cell: (run: VerificationFragment) => formatCount(run[name as keyof typeof counts]),
              })),
            ]}
          />
        </section>
      )}
    </div>
  );
}

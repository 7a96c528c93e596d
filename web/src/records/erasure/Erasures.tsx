import { Eraser } from "lucide-react";
import { Link } from "react-router";
import { mutate } from "../../api/client";
import { usePaged } from "../../api/hooks";
import { useDenial } from "../../api/session";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/confirm";
import { buttonColumn, DataTable, dateTimeWidth } from "../../ui/DataTable";
import { EmptyState } from "../../ui/feedback";
import { useSearchParam } from "../../ui/hooks";
import { Page, Time } from "../../ui/layout";
import { toast } from "../../ui/toast";
import { openErase } from "./EraseDialog";
import { ErasuresDocument, LiftErasureDocument } from "./erasure.gen";
import { Report } from "./Report";

async function lift({ recordId: id }: { recordId: string }) {
  const body = "The record can then be imported and written again. Its erased values do not come back.";
  if (!(await confirm({ title: "Lift this erasure?", body, action: "Lift" }))) return;
  await mutate(LiftErasureDocument, { id });
  toast("The erasure is lifted.");
}

export default function Erasures() {
  const [shown] = useSearchParam("record");
  const denial = useDenial("records", "ACCOUNTABLE");
  const list = usePaged(ErasuresDocument, {}, (result) => result.erasures);
  return (
    <Page
      title="Erasures"
      parents={[{ label: "Records", to: "/records" }]}
      description="Records whose values have been purged, and which cannot be written again. Only their Id is kept. Select one for its report."
      actions={
        <Button icon={Eraser} disabledReason={denial} onPress={() => openErase()}>
          Erase a record
        </Button>
      }
    >
      {shown && <Report key={shown} id={shown} />}
      <DataTable
        label="Erasures"
        list={list}
        rowKey={(erasure) => erasure.recordId}
        empty={
          <EmptyState icon={Eraser} title="No record is erased">
            When a person asks to be forgotten, erase their record. Unlike a deletion, that purges its history too, and keeps the next
            import from bringing it back.
          </EmptyState>
        }
        columns={[
          {
            header: "Record Id",
            cell: ({ recordId }) => (
              <Link to={`?record=${recordId}`}>
                <code>{recordId}</code>
              </Link>
            ),
          },
          { header: "Erased", width: dateTimeWidth, cell: (erasure) => <Time at={erasure.erasedAt} exact /> },
          { header: "By", width: 220, cell: (erasure) => erasure.userName },
          buttonColumn("Lift", 70, lift, denial),
        ]}
      />
    </Page>
  );
}

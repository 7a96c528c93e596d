import { Waves } from "lucide-react";
import { Link, useOutletContext } from "react-router";
import { mutate } from "../api/client";
import { denialOf } from "../api/session";
import { LineageBar } from "../components/LineageBar";
import { SaveBar } from "../components/SaveBar";
import type { Filter } from "../streams/definition/filter";
import { statusInBrief } from "../streams/Indicators";
import { saveAfterPlan } from "../streams/plan/confirmations";
import { DataTable } from "../ui/DataTable";
import { EmptyState, StatusBadge } from "../ui/feedback";
import { plural } from "../ui/format";
import { toast } from "../ui/toast";
import { TermForm, useTermDraft } from "./TermForm";
import { PlanTermDocument, type TermDetailsFragment, UpdateTermDocument } from "./terms.gen";

const useTerm = () => useOutletContext<TermDetailsFragment>();

export function DefinitionTab() {
  const term = useTerm();
  const { id, streams } = term;
  const denial = denialOf(term.canChange);
  const draft = useTermDraft(term);
  const users = plural(streams.length, "stream");

  async function submit(filter: Filter) {
    const { version, name, description } = draft.values;
    const input = { expectedVersion: version, name, description, ...(draft.changed("filter") && { filter }) };
    async function save() {
      await mutate(UpdateTermDocument, { id, input });
      draft.reset();
      toast("The term is saved.");
    }
    if (!draft.changed("filter") || streams.length === 0) return save();
    const consequences = () => (
      <p>Records enter and leave the targets of these streams. A stream that is not streaming follows when it is started.</p>
    );
    const question = { title: `Save and edit ${users}?`, action: "Save", consequences };
    await saveAfterPlan({ ...question, named: true, query: PlanTermDocument, variables: { id, input }, save });
  }

  return (
    <TermForm
      {...{ draft, denial }}
      onSubmit={submit}
      header={
        <SaveBar draft={draft} denial={denial}>
          {streams.length > 0 ? `A new filter changes ${users}.` : "No stream uses this term yet."}
        </SaveBar>
      }
    />
  );
}

export function StreamsTab() {
  const { name, streams, inbound, outbound } = useTerm();
  return (
    <div className="stack">
      <LineageBar kind="TERM" {...{ name, inbound, outbound }} />
      <DataTable
        label="Streams"
        list={{ rows: streams }}
        empty={
          <EmptyState icon={Waves} title="No stream uses this term">
            Open an export stream, and select Add term in its filters.
          </EmptyState>
        }
        columns={[
          { header: "Stream", cell: ({ id, name }) => <Link to={`/streams/${id}`}>{name}</Link> },
          { header: "Status", width: 140, cell: ({ status, indicators }) => <StatusBadge status={statusInBrief(status, indicators)} /> },
        ]}
      />
    </div>
  );
}

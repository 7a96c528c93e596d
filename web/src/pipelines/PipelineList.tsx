import { Plus, SquareFunction } from "lucide-react";
import { usePaged } from "../api/hooks";
import { useDenial } from "../api/session";
import { FlowList } from "../flows/FlowList";
import { StreamLinks } from "../components/StreamLinks";
import { LinkButton } from "../ui/Button";
import { EmptyState } from "../ui/feedback";
import { PipelinesDocument } from "./pipelines.gen";

export default function PipelineList() {
  const list = usePaged(PipelinesDocument, {}, (result) => result.pipelines, { poll: 2500 });
  const add = (
    <LinkButton to="new" variant="primary" icon={Plus} disabledReason={useDenial("streams", "CONSULTED")}>
      New pipeline
    </LinkButton>
  );
  return (
    <FlowList
      title="Pipelines"
      description="SQL that reads streams and writes another, as the records arrive."
      list={list}
      add={add}
      textsOf={({ inputs, output }) => [...inputs.map(({ name }) => name), output?.name ?? ""]}
      empty={
        <EmptyState icon={SquareFunction} title="No pipelines yet" action={add}>
          A pipeline is one SQL statement that filters, reshapes, joins or sums append and change streams, and keeps its result up to date
          in another stream.
        </EmptyState>
      }
      columns={[
        { header: "Reads", cell: ({ inputs }) => <StreamLinks streams={inputs} /> },
        { header: "Writes", cell: ({ output }) => <StreamLinks streams={output ? [output] : []} /> },
      ]}
    />
  );
}

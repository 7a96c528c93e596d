import type { ReactNode } from "react";
import { refuse } from "../api/operation";
import { useDenial } from "../api/session";
import { type Filter, filterOf, gapsIn, newRule } from "../streams/definition/filter";
import { FilterCard, useLiveCount } from "../streams/definition/FilterCard";
import { useFields } from "../streams/definition/useFields";
import { TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { useDraft } from "../ui/hooks";
import { Card } from "../ui/layout";
import type { TermDetailsFragment } from "./terms.gen";

/** `term` is undefined for a new one. */
export function useTermDraft(term?: TermDetailsFragment) {
  const filter: Filter | null = term ? filterOf(term.filter) : { all: [{ ...newRule }] };
  return useDraft({ version: term?.version, name: term?.name ?? "", description: term?.description ?? "", filter });
}

interface TermFormProps {
  draft: ReturnType<typeof useTermDraft>;
  denial: string | undefined;
  /** Gets the draft's filter, once that has no gaps. */
  onSubmit: (filter: Filter) => unknown;
  header?: ReactNode;
  footer?: ReactNode;
}

export function TermForm({ draft, denial, onSubmit, header, footer }: TermFormProps) {
  const { version, name, filter } = draft.values;
  const fields = useFields();
  const count = useLiveCount(filter, fields);
  const recordsDenial = useDenial("records", "INFORMED");
  const disabled = Boolean(denial);

  function submit() {
    if (!filter) throw new Error("A term needs at least one rule.");
    refuse({ "input.name": !name && "Enter a name.", ...gapsIn(filter, "input.filter") });
    return onSubmit(filter);
  }

  return (
    <Form onSubmit={submit} dirty={draft.dirty} problems={count.problems} className="stack">
      {header}
      <Card>
        <div className="columns">
          <TextField label="Name" name="input.name" autoFocus={version === undefined} disabled={disabled} {...draft.bind("name")} />
          <TextField label="Description" name="input.description" optional disabled={disabled} {...draft.bind("description")} />
        </div>
      </Card>
      <FilterCard
        description="The term stands for the golden records that match."
        {...draft.bind("filter")}
        count={count}
        fields={fields}
        denial={denial ?? recordsDenial}
      />
      {footer}
    </Form>
  );
}

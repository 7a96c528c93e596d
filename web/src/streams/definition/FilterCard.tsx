import { Eye, Plus } from "lucide-react";
import { useApi } from "../../api/hooks";
import { problemsOf } from "../../api/operation";
import { useDenial } from "../../api/session";
import { useTermChoices } from "../../terms/useTermChoices";
import { Button } from "../../ui/Button";
import { Dialog, openDialog } from "../../ui/Dialog";
import { useDebounced } from "../../ui/hooks";
import { Card } from "../../ui/layout";
import { MatchCountDocument } from "./definition.gen";
import { type Filter, hasItsValues, newRule, rulesOf, termsOf } from "./filter";
import { FilterEditor } from "./FilterEditor";
import { describeCount, Matches } from "./Matches";
import { type Fields, isRelated } from "./useFields";

/** Counts the records of a filter as it is being typed. What the server finds wrong with it comes back as problems. */
export function useLiveCount(filter: Filter | null, fields: Fields) {
  const denial = useDenial("records", "INFORMED");
  const terms = useTermChoices();
  const isComplete = (filter: Filter | null) =>
    rulesOf(filter).every((rule) => (isRelated(rule.field) || fields.find(rule.field)) && hasItsValues(rule)) &&
    termsOf(filter).every(({ term }) => terms.some(({ name }) => name === term));
  const settled = useDebounced(filter, 350);
  const { data, error } = useApi(MatchCountDocument, { filter: settled }, { enabled: !denial && isComplete(settled) });
  const current = JSON.stringify(settled) === JSON.stringify(filter);
  const problems = current && error ? problemsOf(error).map((problem) => ({ ...problem, field: ["input", ...problem.field] })) : [];
  const obstacle = denial ?? ((!isComplete(filter) || problems.length > 0) && "Complete the rules to see what matches.");
  return {
    problems,
    obstacle,
    text: obstacle ? !denial && obstacle : current && data ? describeCount(data.records.totalCount) : "Counting…",
  };
}

interface FilterCardProps {
  description: string;
  value: Filter | null;
  onChange: (value: Filter | null) => void;
  /** The form takes its problems. */
  count: ReturnType<typeof useLiveCount>;
  fields: Fields;
  denial: string | undefined;
}

/** The editor of the `input.filter` of a stream or a term, with the count and the preview of its records. */
export function FilterCard({ description, value, onChange, count, fields, denial }: FilterCardProps) {
  const preview = () =>
    openDialog((close) => (
      <Dialog title="Preview condition" size="drawer" onClose={close}>
        <Matches filter={value} />
      </Dialog>
    ));
  return (
    <Card
      title="Filters"
      description={description}
      actions={
        <>
          <span className="muted numeric" role="status">
            {count.text}
          </span>
          <Button small icon={Eye} disabledReason={count.obstacle} onPress={preview}>
            Preview condition
          </Button>
        </>
      }
    >
      {value ? (
        <FilterEditor name="input.filter" {...{ value, onChange, fields, denial }} />
      ) : (
        <div>
          <Button icon={Plus} disabledReason={denial} onPress={() => onChange({ all: [newRule] })}>
            Add first filter
          </Button>
        </div>
      )}
    </Card>
  );
}

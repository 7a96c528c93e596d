import { BookMarked, CaseSensitive, ListPlus, Plus, Trash2 } from "lucide-react";
import { useTermChoices } from "../../terms/useTermChoices";
import { Button, LinkButton } from "../../ui/Button";
import { ComboField } from "../../ui/ComboField";
import { Choice, SelectField, TextField } from "../../ui/fields";
import { FieldProblem } from "../../ui/Form";
import { TagsField } from "../../ui/TagsField";
import styles from "../streams.module.css";
import type { FieldInfoFragment, Operator } from "./definition.gen";
import {
  arity,
  type Filter,
  type Group,
  groupOf,
  isGroup,
  isTerm,
  membersOf,
  newRule,
  newTermReference,
  operatorNames,
  type Rule,
  takesLength,
  type TermReference,
} from "./filter";
import { LengthField } from "./LengthField";
import type { Fields } from "./useFields";

interface Props<Value> {
  /** The path of the value in the mutation. */
  name: string;
  value: Value;
  /** Null removes it. */
  onChange: (value: Filter | null) => void;
  fields: Fields;
  denial: string | undefined;
}

const allOperators = Object.keys(operatorNames) as Operator[];

/** Nested groups of rules and terms. A filter that is one bare rule or term is shown as a group, and stays bare until it gets company. */
export function FilterEditor({ value, onChange, ...props }: Props<Filter>) {
  const bare = !isGroup(value);
  const unwrap = (changed: Filter | null) =>
    changed && isGroup(changed) && changed.all?.length === 1 ? (changed.all[0] ?? null) : changed;
  return (
    <GroupEditor
      {...props}
      bare={bare}
      value={bare ? { all: [value] } : value}
      onChange={(changed) => onChange(bare ? unwrap(changed) : changed)}
    />
  );
}

function GroupEditor({ name, value, onChange, nested, bare, ...shared }: Props<Group> & { nested?: boolean; bare?: boolean }) {
  const kind = value.all ? "all" : "any";
  const members = membersOf(value);
  const { denial } = shared;
  const terms = useTermChoices();
  const setMembers = (members: Filter[]) => onChange(members.length > 0 ? groupOf(kind, members) : null);
  return (
    <div className={nested ? styles.nestedGroup : styles.group} role="group" aria-label={nested ? "Group of rules" : "Rules"}>
      <div className="row">
        <span className="muted">Match</span>
        <Choice
          label="Match"
          hideLabel
          look="segments"
          disabled={Boolean(denial)}
          options={[
            { value: "all", label: "All" },
            { value: "any", label: "Any" },
          ]}
          value={kind}
          onChange={(kind) => onChange(groupOf(kind, members))}
        />
        <span className="muted grow">of these</span>
        {nested && <Button variant="ghost" icon={Trash2} label="Remove group" disabledReason={denial} onPress={() => onChange(null)} />}
      </div>
      {members.map((member, index) => {
        const props = {
          ...shared,
          name: bare ? name : `${name}.${kind}.${index}`,
          onChange: (changed: Filter | null) => setMembers(changed ? members.with(index, changed) : members.toSpliced(index, 1)),
        };
        if (isGroup(member)) return <GroupEditor key={index} {...props} value={member} nested />;
        return isTerm(member) ? <TermEditor key={index} {...props} value={member} /> : <RuleEditor key={index} {...props} value={member} />;
      })}
      {!bare && <FieldProblem name={name} />}
      <div className="row">
        <Button small variant="ghost" icon={Plus} disabledReason={denial} onPress={() => setMembers([...members, newRule])}>
          Add rule
        </Button>
        <Button
          small
          variant="ghost"
          icon={ListPlus}
          disabledReason={denial}
          onPress={() => setMembers([...members, groupOf(kind === "all" ? "any" : "all", [newRule])])}
        >
          Add group
        </Button>
        {terms.length > 0 && (
          <Button
            small
            variant="ghost"
            icon={BookMarked}
            disabledReason={denial}
            onPress={() => setMembers([...members, newTermReference])}
          >
            Add term
          </Button>
        )}
      </div>
    </div>
  );
}

function TermEditor({ name, value, onChange, denial }: Props<TermReference>) {
  const terms = useTermChoices();
  const chosen = terms.find((term) => term.name === value.term);
  return (
    <div className="row top" role="group" aria-label="Term">
      <ComboField
        label="Term"
        hideLabel
        className="grow"
        name={`${name}.term`}
        placeholder="Search for a term"
        autoFocus={value === newTermReference}
        disabled={Boolean(denial)}
        suggestions={terms.map(({ name, description }) => ({ value: name, note: description }))}
        value={value.term}
        onChange={(term) => onChange({ term })}
      />
      {chosen && (
        <LinkButton variant="ghost" icon={BookMarked} to={`/terms/${chosen.id}`}>
          Open term
        </LinkButton>
      )}
      <Button variant="ghost" icon={Trash2} label="Remove term" disabledReason={denial} onPress={() => onChange(null)} />
    </div>
  );
}

function RuleEditor({ name, value: rule, onChange, fields, denial }: Props<Rule>) {
  const disabled = Boolean(denial);
  const field = fields.find(rule.field);
  const operators = allOperators.filter((op) => op === rule.op || (field?.operators.includes(op) ?? true));
  const comparesText = arity(rule.op) > 0 && (!field || field.type === "TEXT" || field.type === "LIST");
  const withOperator = (op: Operator) => ({
    ...rule,
    op,
    value: takesLength(op) === takesLength(rule.op) ? rule.value?.slice(0, arity(op)) : undefined,
    caseSensitive: (arity(op) > 0 && rule.caseSensitive) || undefined,
  });

  function setField(name: string) {
    const chosen = fields.find(name);
    const op = chosen && !chosen.operators.includes(rule.op) ? (chosen.operators[0] ?? rule.op) : rule.op;
    onChange({ ...withOperator(op), field: name, ...(chosen && chosen.type !== field?.type && { caseSensitive: undefined }) });
  }

  return (
    <div className={styles.rule} role="group" aria-label="Rule">
      <ComboField
        label="Field"
        hideLabel
        name={`${name}.field`}
        placeholder="Search for a field"
        autoFocus={rule === newRule}
        disabled={disabled}
        suggestions={fields.suggestions}
        value={rule.field}
        onChange={setField}
      />
      <SelectField
        label="Operator"
        hideLabel
        name={name}
        disabled={disabled}
        options={operators.map((op) => ({ value: op, label: operatorNames[op] }))}
        value={rule.op}
        onChange={(op) => onChange(withOperator(op))}
      />
      <Operands name={`${name}.value`} rule={rule} field={field} disabled={disabled} onChange={(value) => onChange({ ...rule, value })} />
      <div className="row snug">
        {comparesText && (
          <Button
            variant="ghost"
            icon={CaseSensitive}
            label="Match letter case"
            aria-pressed={rule.caseSensitive ?? false}
            disabledReason={denial}
            onPress={() => onChange({ ...rule, caseSensitive: !rule.caseSensitive || undefined })}
          />
        )}
        <Button variant="ghost" icon={Trash2} label="Remove rule" disabledReason={denial} onPress={() => onChange(null)} />
      </div>
    </div>
  );
}

const examples: Partial<Record<string, string>> = {
  EntityType: "/Customer",
  DATE: "2026-12-31",
  DATETIME: "2026-12-31T23:59",
  INTEGER: "42",
  NUMBER: "19.90",
};

interface OperandsProps {
  name: string;
  rule: Rule;
  field?: FieldInfoFragment;
  disabled: boolean;
  onChange: (value: string[]) => void;
}

function Operands({ name, rule: { op, value = [] }, field, disabled, onChange }: OperandsProps) {
  const [first = "", second = ""] = value;
  const example = field && (examples[field.name] ?? examples[field.type]);
  const shared = { hideLabel: true, name, disabled, placeholder: example ? `Such as ${example}` : "Value" };
  const single = { ...shared, label: "Value", value: first, onChange: (text: string) => onChange(text ? [text] : []) };
  switch (arity(op)) {
    case 0:
      return <span />;
    case 1:
      if (takesLength(op)) return <LengthField name={name} disabled={disabled} value={first} onChange={single.onChange} />;
      if (field?.type !== "BOOLEAN") return <TextField {...single} mono={op.endsWith("MATCHES")} />;
      return <SelectField {...single} options={["", "true", "false"].map((value) => ({ value, label: value || "Choose…" }))} />;
    case 2:
      return (
        <div className="row top">
          <TextField {...shared} className="grow" label="From" value={first} onChange={(text) => onChange([text, second])} />
          <TextField
            {...shared}
            className="grow"
            label="To"
            name={`${name}.1`}
            value={second}
            onChange={(text) => onChange([first, text])}
          />
        </div>
      );
    default:
      return <TagsField label="Values" hideLabel name={name} disabled={disabled} value={value} onChange={onChange} />;
  }
}

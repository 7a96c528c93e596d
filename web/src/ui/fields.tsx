import { Search } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useId, useRef } from "react";
import { useFieldProblem } from "./Form";
import { classes } from "./format";

export interface FieldProps<Value> {
  label: string;
  /** Leaves the label to screen readers, as in a table's row. */
  hideLabel?: boolean;
  /** The path of its input in the mutation, such as `input.name`. The form's problems at that path are shown here. */
  name?: string;
  help?: ReactNode;
  optional?: boolean;
  disabled?: boolean;
  className?: string;
  value: Value;
  onChange: (value: Value) => void;
}

interface ControlProps {
  id: string;
  disabled?: boolean;
  "aria-invalid"?: true;
  "aria-describedby"?: string;
}

/** A label, help and problems around any control. */
export function Field<Value>(
  props: FieldProps<Value> & { children: (control: ControlProps, change: (value: Value) => void) => ReactNode },
) {
  const { label, hideLabel, name, help, optional, disabled, className, onChange, children } = props;
  const id = useId();
  const { message, dismiss } = useFieldProblem(name);
  const note = message ?? help;
  const control = {
    id,
    disabled,
    "aria-invalid": message ? (true as const) : undefined,
    "aria-describedby": note ? `${id}-note` : undefined,
  };
  return (
    <div className={classes("field", className)}>
      <div className={hideLabel ? "visually-hidden" : "field-label"}>
        <label id={`${id}-label`} htmlFor={id}>
          {label}
        </label>
        {optional && <span className="muted">Optional</span>}
      </div>
      {children(control, (value) => {
        dismiss();
        onChange(value);
      })}
      {note && (
        <p id={`${id}-note`} className={message ? "field-problem" : "field-help"}>
          {note}
        </p>
      )}
    </div>
  );
}

type TextFieldProps = FieldProps<string> &
  Pick<ComponentProps<"input">, "type" | "placeholder" | "autoFocus" | "autoComplete" | "inputMode"> & {
    /** Makes it a text area of this many lines. */
    rows?: number;
    mono?: boolean;
  };

export function TextField({ type, rows, mono, placeholder, autoFocus, autoComplete = "off", inputMode, ...field }: TextFieldProps) {
  const shared = { className: classes("input", mono && "mono"), value: field.value, placeholder, autoFocus, autoComplete, inputMode };
  return (
    <Field {...field}>
      {(control, change) =>
        rows ? (
          <textarea {...control} {...shared} rows={rows} spellCheck={!mono} onChange={(event) => change(event.target.value)} />
        ) : (
          <input {...control} {...shared} type={type} spellCheck={false} onChange={(event) => change(event.target.value)} />
        )
      }
    </Field>
  );
}

export interface Option<Value extends string> {
  value: Value;
  label: string;
  description?: ReactNode;
  disabled?: boolean;
}

export function SelectField<Value extends string>({ options, ...field }: FieldProps<Value> & { options: readonly Option<Value>[] }) {
  return (
    <Field {...field}>
      {(control, change) => (
        <select {...control} className="input" value={field.value} onChange={(event) => change(event.target.value as Value)}>
          {options.map(({ value, label, disabled }) => (
            <option key={value} value={value} disabled={disabled}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

type CheckboxProps = FieldProps<boolean> & { indeterminate?: boolean; role?: "switch" };

export function Checkbox({
  label,
  hideLabel,
  name,
  help,
  disabled,
  className,
  value,
  onChange,
  indeterminate = false,
  role,
}: CheckboxProps) {
  const id = useId();
  const { message, dismiss } = useFieldProblem(name);
  const note = message ?? help;
  return (
    <div className={classes("check", className)}>
      <input
        id={id}
        ref={(input) => {
          if (input) input.indeterminate = indeterminate;
        }}
        type="checkbox"
        role={role}
        checked={value}
        disabled={disabled}
        aria-label={hideLabel ? label : undefined}
        aria-invalid={message ? true : undefined}
        aria-describedby={note ? `${id}-note` : undefined}
        onChange={(event) => {
          dismiss();
          onChange(event.target.checked);
        }}
      />
      {!hideLabel && <label htmlFor={id}>{label}</label>}
      {note && (
        <p id={`${id}-note`} className={message ? "field-problem" : "field-help"}>
          {note}
        </p>
      )}
    </div>
  );
}

export function Switch(props: FieldProps<boolean>) {
  return <Checkbox {...props} role="switch" />;
}

type ChoiceProps<Value extends string> = Omit<FieldProps<Value>, "value"> & {
  value: Value | undefined;
  options: readonly (Option<Value> & { badge?: ReactNode })[];
  /** Cards have room for descriptions; segments are a compact row. */
  look?: "cards" | "segments";
};

/** Radio buttons. */
export function Choice<Value extends string>({ options, look = "cards", value: chosen, ...field }: ChoiceProps<Value>) {
  return (
    <Field {...field} value={chosen as Value}>
      {({ disabled, ...control }, change) => (
        <div {...control} role="radiogroup" aria-labelledby={`${control.id}-label`} className={`choice-${look}`}>
          {options.map((option, index) => (
            <label key={option.value} className="choice">
              <input
                type="radio"
                name={control.id}
                checked={option.value === chosen}
                disabled={disabled === true || option.disabled}
                aria-label={option.label}
                aria-describedby={option.description ? `${control.id}-${index}` : undefined}
                onChange={() => change(option.value)}
              />
              <span className="choice-title">{option.label}</span>
              {option.badge}
              {option.description && (
                <span id={`${control.id}-${index}`} className="choice-description">
                  {option.description}
                </span>
              )}
            </label>
          ))}
        </div>
      )}
    </Field>
  );
}

/** The search box of a list. The key `/` goes to it. */
export function SearchField({ label, value, onChange }: Pick<FieldProps<string>, "label" | "value" | "onChange">) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent) {
      if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, [contenteditable], [role=dialog]")) return;
      event.preventDefault();
      input.current?.focus();
    }
    addEventListener("keydown", focusOnSlash);
    return () => removeEventListener("keydown", focusOnSlash);
  }, []);
  return (
    <div className="search">
      <Search />
      <input
        ref={input}
        type="search"
        className="input"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter") event.preventDefault(); // It would submit a form around the list.
        }}
      />
      {!value && <kbd aria-hidden>/</kbd>}
    </div>
  );
}

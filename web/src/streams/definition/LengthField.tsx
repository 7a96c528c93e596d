import { useState } from "react";
import { SelectField, TextField } from "../../ui/fields";

const units = [
  { value: "s", label: "seconds" },
  { value: "m", label: "minutes" },
  { value: "h", label: "hours" },
  { value: "d", label: "days" },
];

interface Props {
  name: string;
  /** A number and a unit, such as `30d`, or the empty text. */
  value: string;
  disabled: boolean;
  onChange: (value: string) => void;
}

/** A length of time. */
export function LengthField({ name, value, disabled, onChange }: Props) {
  // An empty value has no unit, so the chosen one is kept here.
  const [chosenUnit, setChosenUnit] = useState("d");
  const savedUnit = units.find((unit) => value.endsWith(unit.value))?.value;
  const unit = savedUnit ?? chosenUnit;
  const count = savedUnit ? value.slice(0, -1) : value;

  function change(count: string, unit: string) {
    setChosenUnit(unit);
    onChange(count && count + unit);
  }

  return (
    <div className="row top">
      <TextField
        label="Length of time"
        hideLabel
        className="grow"
        name={name}
        placeholder="Such as 30"
        disabled={disabled}
        value={count}
        onChange={(count) => change(count, unit)}
      />
      <SelectField
        label="Unit"
        hideLabel
        name={`${name}.unit`}
        disabled={disabled}
        options={units}
        value={unit}
        onChange={(unit) => change(count, unit)}
      />
    </div>
  );
}

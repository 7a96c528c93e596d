import { useState } from "react";
import { Alert } from "../ui/feedback";
import { Choice } from "../ui/fields";
import { FormDialog } from "../ui/FormDialog";

export type StartPosition = "EARLIEST" | "LATEST";

export interface Start {
  force: boolean;
  /** Empty where nothing but the default is asked for, which the server would remark on. */
  positions: { stream: string; position: StartPosition }[];
}

interface StartDialogProps {
  name: string;
  /** What it reads, by name. */
  inputs: string[];
  /** What a forced activation does, in sentences. */
  consequences: string;
  /** Why it cannot simply go on. */
  obstacle?: string;
  onStart: (start: Start) => unknown;
}

const positionOptions = [
  { value: "EARLIEST", label: "From the earliest" },
  { value: "LATEST", label: "Only new records" },
] as const;

export function StartDialog({ name, inputs, consequences, obstacle, onStart }: StartDialogProps) {
  const [force, setForce] = useState(Boolean(obstacle));
  const [chosen, setChosen] = useState(new Map<string, StartPosition>());
  const positions = [...chosen].flatMap(([stream, position]) => (position === "LATEST" ? [{ stream, position }] : []));
  return (
    <FormDialog
      title={`Activate ${name}`}
      action={force ? "Force activation" : "Activate"}
      danger={force}
      onSubmit={() => onStart({ force, positions })}
    >
      {obstacle && <Alert tone="warning">{obstacle}</Alert>}
      <Choice
        label="If it has run before"
        options={[
          {
            value: "resume",
            label: "Go on where it was",
            description: "Nothing is lost or repeated. The position below counts only for a first activation.",
            disabled: Boolean(obstacle),
          },
          { value: "force", label: "Force a new start", description: consequences },
        ]}
        value={force ? "force" : "resume"}
        onChange={(value) => setForce(value === "force")}
      />
      {inputs.map((input) => (
        <Choice
          key={input}
          label={`Start position in ${input}`}
          look="segments"
          options={positionOptions}
          value={chosen.get(input) ?? "EARLIEST"}
          onChange={(position) => setChosen(new Map(chosen).set(input, position))}
        />
      ))}
    </FormDialog>
  );
}

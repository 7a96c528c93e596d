import { mutate } from "../../api/client";
import { refuse } from "../../api/operation";
import { ComboField } from "../../ui/ComboField";
import { Checkbox, Choice, TextField } from "../../ui/fields";
import { humanize } from "../../ui/format";
import { FormDialog } from "../../ui/FormDialog";
import { useDraft } from "../../ui/hooks";
import { toast } from "../../ui/toast";
import { ScheduleVerificationDocument, type VerifyScheduleFragment } from "./verification.gen";

const presets = ["hourly", "daily", "weekly"];
const options = ["never", ...presets, "cron"].map((value) => ({ value, label: humanize(value) }));
const zones = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])].map((value) => ({ value }));

export function describeSchedule({ schedule, timeZone, repair }: VerifyScheduleFragment) {
  return `Verified${repair ? " and repaired" : ""} ${presets.includes(schedule) ? schedule : `on the schedule ${schedule}`} (${timeZone}).`;
}

export function ScheduleDialog({ id, saved }: { id: string; saved: VerifyScheduleFragment | null }) {
  const cron = saved && !presets.includes(saved.schedule) ? saved.schedule : "";
  const { values, bind } = useDraft({
    when: cron ? "cron" : (saved?.schedule ?? "never"),
    cron,
    timeZone: saved?.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
    repair: saved?.repair ?? false,
  });
  const { when, timeZone, repair } = values;

  async function save() {
    const schedule = when === "cron" ? values.cron : when;
    refuse({ "input.schedule": !schedule && "Enter a cron expression." });
    await mutate(ScheduleVerificationDocument, { id, input: when === "never" ? null : { schedule, timeZone, repair } });
    toast("The schedule is saved.");
  }

  return (
    <FormDialog title="Schedule verification" action="Save" onSubmit={save}>
      <Choice label="How often" look="segments" options={options} {...bind("when")} />
      {when === "cron" && (
        <TextField
          label="Cron expression"
          name="input.schedule"
          mono
          help="Such as 30 2 * * 1-5, for 02:30 on weekdays."
          {...bind("cron")}
        />
      )}
      {when !== "never" && (
        <>
          <ComboField label="Time zone" name="input.timeZone" suggestions={zones} {...bind("timeZone")} />
          <Checkbox label="Repair what is found" help="Changes that were made in the target by hand are then undone." {...bind("repair")} />
        </>
      )}
    </FormDialog>
  );
}

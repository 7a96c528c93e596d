import { useState } from "react";
import { request } from "../../api/client";
import { type Problem, problemsOf } from "../../api/operation";
import { draftOf, emptySchema } from "../../components/schemaDraft";
import { TestTargetDocument } from "../../targets/targets.gen";
import { ScanSourceDocument, type ScanSourceMutation } from "../connections.gen";
import { propertiesOf, type StepProps } from "./draft";

export type Found = ScanSourceMutation["scanSource"]["resources"][number];

interface Outcome {
  problems: readonly Problem[];
  found: Found[];
}

/** A table as `schema.table`; empty for a source that has no tables. */
export function tableOf({ resource }: Found) {
  const part = (sought: string) => resource.find(({ name }) => name === sought)?.value;
  return part("table-name") ? `${part("schema-name")}.${part("table-name")}` : "";
}

/** Tries the settings without saving them: a source is scanned, and a sink is tested as an export target would be. */
export function useTrial({ kind, draft }: StepProps) {
  const properties = propertiesOf(kind, draft.values);
  const [last, setLast] = useState<Outcome & { of: string }>();
  // Choosing among the tables that were found changes the settings, and must not discard them.
  const [found, setFound] = useState<Found[]>([]);

  async function attempt(): Promise<Outcome> {
    if (kind.scans) {
      const { scanSource } = await request(ScanSourceDocument, { input: { connector: kind.name, properties } });
      return { problems: scanSource.userErrors, found: scanSource.resources };
    }
    const ofTarget = properties.filter(({ name }) => !kind.settingsWithTarget?.includes(name));
    const { testTarget } = await request(TestTargetDocument, { input: { connector: kind.name, properties: ofTarget } });
    return { problems: testTarget.userErrors, found: [] };
  }

  async function run() {
    const outcome = await attempt().catch((error: unknown) => ({ problems: problemsOf(error), found: [] }));
    setLast({ ...outcome, of: JSON.stringify(properties) });
    setFound(outcome.found);
    return outcome.found;
  }

  /** Makes the new stream fit what was found, and has the settings name it. */
  function adopt(chosen: Found) {
    const { settings } = draft.values;
    const table = tableOf(chosen);
    draft.set({
      schema: draftOf(chosen.schema),
      streamType: chosen.schema.primaryKey.length > 0 ? "CHANGE" : "APPEND",
      settings: table && !settings.table_name ? { ...settings, table } : settings,
    });
  }

  async function scan() {
    const [first, ...others] = await run();
    if (first && others.length === 0) adopt(first);
  }

  return {
    run,
    scan,
    adopt,
    found,
    /** Undefined unless the settings are those that were tried. */
    problems: last?.of === JSON.stringify(properties) ? last.problems : undefined,
    /** Scans, unless that would overwrite fields that were typed. */
    suggestSchema: () => (kind.scans && draft.values.schema === emptySchema ? scan() : undefined),
  };
}

export type Trial = ReturnType<typeof useTrial>;

import { useDraft } from "../../ui/hooks";
import type { StreamDetailsFragment } from "../stream.gen";
import { mappingDrafts } from "./mappings";

export function useExportDraft({ version, name, export: saved }: StreamDetailsFragment) {
  return useDraft({
    version,
    target: saved?.target.id ?? "",
    name: saved?.name ?? name,
    mode: saved?.mode ?? "SYNCHRONIZED",
    edges: saved?.edges ?? [],
    codes: saved?.codes ?? false,
    omit: saved?.omit ?? [],
    keepHistory: saved?.mode !== "EVENT_LOG" || saved.keepHistory,
    allowClear: saved?.allowClear ?? [],
    takeOver: saved?.takeOver ?? false,
    matchOn: saved?.matchOn ?? [],
    onLeave: saved?.onLeave ?? "DELETE_OWN",
    insert: saved?.insert ?? true,
    mappings: mappingDrafts(saved),
    dropOldData: false,
  });
}

export type ExportDraft = ReturnType<typeof useExportDraft>;

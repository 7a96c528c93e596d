import { useState } from "react";
import { useApi } from "../../api/hooks";
import { useDenial } from "../../api/session";
import { Explanation } from "../../components/Explanation";
import { ComboField } from "../../ui/ComboField";
import { Dialog } from "../../ui/Dialog";
import { useDebounced } from "../../ui/hooks";
import { RecordChoicesDocument } from "./definition.gen";

const idOrCode = /^([\da-f-]{36}|.+#.+:.+)$/i;

/** Explains any record, also one that the stream leaves out and that none of its lists therefore has. */
export function ExplainDialog({ stream, onClose }: { stream: string; onClose: () => void }) {
  const [typed, setTyped] = useState("");
  const sought = useDebounced(typed.trim());
  const maySearch = !useDenial("records", "INFORMED");
  const { data } = useApi(RecordChoicesDocument, { search: sought || undefined }, { enabled: maySearch, keepPrevious: true });
  return (
    <Dialog title="Explain a record" size="drawer" onClose={onClose}>
      <ComboField
        label="Record"
        autoFocus
        searchesElsewhere
        placeholder={maySearch ? "Its name, its code or its Id" : "Its code or its Id"}
        help="See why this stream sends it or leaves it out, and what it changes on the way."
        suggestions={data?.records.nodes.map(({ originCode, name }) => ({ value: originCode, note: name ?? undefined })) ?? []}
        value={typed}
        onChange={setTyped}
      />
      {idOrCode.test(sought) && <Explanation stream={stream} record={sought} />}
    </Dialog>
  );
}

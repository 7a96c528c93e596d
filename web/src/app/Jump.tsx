import { useIsFetching } from "@tanstack/react-query";
import { BookMarked, Cable, Database, Folder, type LucideIcon, Send, SquareFunction, Waves } from "lucide-react";
import { useState } from "react";
import { Autocomplete, Input, Menu, MenuItem, Text, TextField } from "react-aria-components";
import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { Dialog } from "../ui/Dialog";
import { useDebounced } from "../ui/hooks";
import { searched } from "../ui/lists";
import { JumpPlacesDocument, JumpRecordsDocument, JumpStreamsDocument } from "./jump.gen";
import { navigation } from "./navigation";

interface Place {
  to: string;
  label: string;
  note: string;
  icon: LucideIcon;
}

const mostOfAKind = 6;
const pages = navigation.flatMap(({ links }) => links.map((link) => ({ ...link, note: "Page" })));

/** `search` is what was typed when it last stood still. */
function usePlaces(typed: string, search: string): Place[] {
  const streams = !useDenial("streams", "INFORMED");
  const targets = !useDenial("exportTargets", "INFORMED");
  const records = !useDenial("records", "INFORMED");
  const all = useApi(JumpPlacesDocument, { streams, targets }, { enabled: streams || targets }).data;
  const foundStreams = useApi(JumpStreamsDocument, { search: search || undefined }, { enabled: streams, keepPrevious: true }).data;
  const foundRecords = useApi(JumpRecordsDocument, { search }, { enabled: records && search !== "" }).data;
  const matching = (places: Place[]) => searched(places, typed, ({ label }) => [label]) ?? [];
  const named = (note: string, icon: LucideIcon, section: string, things: { id: string; name: string }[] = []) =>
    matching(things.map(({ id, name }) => ({ to: `/${section}/${id}`, label: name, note, icon }))).slice(0, mostOfAKind);
  return [
    ...named("Stream", Waves, "streams", foundStreams?.streams.nodes),
    ...matching(pages),
    ...(typed
      ? [
          ...named("Folder", Folder, "streams/folders", all?.folders),
          ...named("Export target", Send, "targets", all?.targets?.nodes),
          ...named("Term", BookMarked, "terms", all?.terms?.nodes),
          ...named("Connection", Cable, "connections", all?.connections?.nodes),
          ...named("Pipeline", SquareFunction, "pipelines", all?.pipelines?.nodes),
        ]
      : []),
    ...(foundRecords?.records.nodes ?? []).map(({ id, name, originCode }) => ({
      to: `/records/${id}`,
      label: name ?? originCode,
      note: originCode,
      icon: Database,
    })),
  ];
}

/** Finds anything by its name, and goes there. */
export function Jump({ onClose }: { onClose: () => void }) {
  const [typed, setTyped] = useState("");
  const search = useDebounced(typed.trim(), 150);
  const places = usePlaces(typed, search);
  const searching = useIsFetching() > 0 || search !== typed.trim();
  return (
    <Dialog title="Go to" onClose={onClose}>
      <Autocomplete inputValue={typed} onInputChange={setTyped}>
        <TextField aria-label="Name" autoFocus>
          <Input className="input" placeholder="A stream, a target, a record or a page" />
        </TextField>
        <Menu
          aria-label="Matches"
          className="jump"
          items={places}
          onAction={onClose}
          renderEmptyState={() => <p className="muted">{searching ? "Searching…" : "Nothing has this name."}</p>}
        >
          {({ to, label, note, icon: Icon }) => (
            <MenuItem id={to} href={to} textValue={label} className="menu-item">
              <Icon />
              <Text slot="label" className="grow truncate">
                {label}
              </Text>
              <Text slot="description" className="truncate">
                {note}
              </Text>
            </MenuItem>
          )}
        </Menu>
      </Autocomplete>
    </Dialog>
  );
}

import { BookA, Box, Link2, Plus, SearchX, Sparkles, Trash2 } from "lucide-react";
import { useState } from "react";
import { request } from "../../api/client";
import { refuse } from "../../api/operation";
import { Button } from "../../ui/Button";
import { DataTable } from "../../ui/DataTable";
import { openDialog } from "../../ui/Dialog";
import { EmptyState } from "../../ui/feedback";
import { Checkbox, SearchField, Switch } from "../../ui/fields";
import { FieldProblem } from "../../ui/Form";
import { plural } from "../../ui/format";
import { FormDialog } from "../../ui/FormDialog";
import { Card } from "../../ui/layout";
import { Menu, MenuItem } from "../../ui/Menu";
import { TagsField } from "../../ui/TagsField";
import { toast } from "../../ui/toast";
import type { FieldInfoFragment } from "../definition/definition.gen";
import { isRelated, useFields } from "../definition/useFields";
import { useStream } from "../useStream";
import { ExistingColumns } from "./ExistingTable";
import { type TargetChoiceFragment, UnmappedKeysDocument } from "./export.gen";
import { defaultProperties, mappingDrafts, mappingOf } from "./mappings";
import { MappingsTable } from "./MappingsTable";
import type { ExportDraft } from "./useExportDraft";

const toggled = <T,>(list: T[], item: T, on: boolean) => (on ? [...list, item] : list.filter((other) => other !== item));

export function PropertiesStep({ draft, target }: { draft: ExportDraft; target: TargetChoiceFragment }) {
  const { stream, exportDenial } = useStream();
  const fields = useFields();
  const [indexes, setIndexes] = useState(new Set<number>());
  const { edges, omit, mappings } = draft.values;
  const matches = draft.values.matchOn.length > 0;
  const disabled = Boolean(exportDenial);
  const isNew = (source: string) => !mappings.some((mapping) => mapping.source === source);

  async function autoSelect() {
    const unmapped = (await request(UnmappedKeysDocument, { id: stream.id })).stream?.unmappedKeys ?? [];
    // The server counts as mapped the saved keys that have been removed here.
    const savedKeys = mappingDrafts(stream.export).filter(({ source }) => !isRelated(source) && fields.find(source)?.vocabulary);
    const added = [...savedKeys, ...unmapped.map(mappingOf)].filter(({ source }) => isNew(source));
    draft.set({ mappings: [...mappings, ...added] });
    toast(added.length > 0 ? `${plural(added.length, "vocabulary key")} added.` : "The matching records have no further vocabulary keys.");
  }

  const entityProperties = fields.all.filter(({ vocabulary }) => vocabulary === null);
  const keys = fields.all.filter(({ vocabulary }) => vocabulary !== null);

  function pick(title: string, among: FieldInfoFragment[]) {
    const offered = among.filter(({ name }) => isNew(name) && (matches || !defaultProperties.includes(name)));
    const add = (sources: string[]) => draft.set({ mappings: [...mappings, ...sources.map(mappingOf)] });
    openDialog((close) => <FieldPicker title={title} fields={offered} onPick={add} onClose={close} />);
  }

  function removeSelected() {
    draft.set({ mappings: mappings.filter((_mapping, index) => !indexes.has(index)) });
    setIndexes(new Set());
  }

  const edge = (direction: (typeof edges)[number]) => ({
    name: "input.export.edges",
    disabled,
    value: edges.includes(direction),
    onChange: (on: boolean) => draft.set({ edges: toggled(edges, direction, on) }),
  });

  return (
    <div className="stack">
      {matches ? (
        <ExistingColumns draft={draft} target={target} />
      ) : (
        <Card title="Export edges" description="Send the links between records along with them.">
          <div className="columns">
            <Switch label="Outgoing" help="Edges from this record" {...edge("OUTGOING")} />
            <Switch label="Incoming" help="Edges to this record" {...edge("INCOMING")} />
            <Switch label="Codes" help="All codes that the record is known by" disabled={disabled} {...draft.bind("codes")} />
          </div>
        </Card>
      )}
      <Card
        title="Properties to export"
        description="A vocabulary key that appears later is never sent unless you add it."
        actions={
          <>
            {mappings.length > 0 && (
              <Button
                icon={Trash2}
                disabledReason={exportDenial ?? (indexes.size === 0 && "Select the properties to remove.")}
                onPress={removeSelected}
              >
                Remove property
              </Button>
            )}
            {!matches && (
              <Button icon={Sparkles} disabledReason={exportDenial} onPress={autoSelect}>
                Auto-select
              </Button>
            )}
            <Menu trigger={<Button icon={Plus}>Add property</Button>}>
              <MenuItem icon={Box} disabledReason={exportDenial} onAction={() => pick("Add entity properties", entityProperties)}>
                Add entity property
              </MenuItem>
              <MenuItem icon={BookA} disabledReason={exportDenial} onAction={() => pick("Add vocabulary keys", keys)}>
                Add vocabulary key
              </MenuItem>
              <MenuItem
                icon={Link2}
                disabledReason={exportDenial ?? (fields.related.length === 0 && "No record has an edge.")}
                onAction={() => pick("Add related fields", fields.related)}
              >
                Add related field
              </MenuItem>
            </Menu>
          </>
        }
      >
        {mappings.length > 0 ? (
          <MappingsTable name="input.export.mappings" selection={{ indexes, onChange: setIndexes }} {...draft.bind("mappings")} />
        ) : (
          <p>None are selected. Auto-select adds every vocabulary key that the matching records have.</p>
        )}
        <FieldProblem name="input.export.mappings" />
        {stream.actions.length > 0 && (
          <TagsField
            label="Allowed unmasked"
            name="input.export.allowClear"
            help="Properties that may go out although they are copies of a masked one. Saving refuses such a copy unless it is listed here."
            disabled={disabled}
            {...draft.bind("allowClear")}
          />
        )}
      </Card>
      {!matches && (
        <Card
          title="Default properties"
          description={
            target.connector.optionalBuiltins
              ? "These are sent too, unless you leave them out."
              : `${target.connector.title} always gets these.`
          }
        >
          <div className="row wrap loose">
            {defaultProperties.map((name) => (
              <Checkbox
                key={name}
                label={name}
                disabled={!target.connector.optionalBuiltins}
                value={!target.connector.optionalBuiltins || !omit.includes(name)}
                onChange={(on) => draft.set({ omit: toggled(omit, name, !on) })}
              />
            ))}
          </div>
        </Card>
      )}
    </div>
  );
}

function FieldPicker({
  title,
  fields,
  onPick,
  onClose,
}: {
  title: string;
  fields: FieldInfoFragment[];
  onPick: (names: string[]) => void;
  onClose: () => void;
}) {
  const [search, setSearch] = useState("");
  const [keys, setKeys] = useState(new Set<string>());

  function add() {
    refuse({ fields: keys.size === 0 && "Select one or more first." });
    onPick([...keys]);
  }

  return (
    <FormDialog title={title} action="Add" size="wide" onSubmit={add} onClose={onClose}>
      <SearchField label="Search fields" value={search} onChange={setSearch} />
      <DataTable
        label="Fields"
        list={{ rows: fields.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase())) }}
        rowKey={({ name }) => name}
        selection={{ keys, onChange: setKeys, nameOf: ({ name }) => name }}
        onRowClick={({ name }) => setKeys(new Set(toggled([...keys], name, !keys.has(name))))}
        empty={<EmptyState icon={SearchX} title="There is nothing more to add" />}
        columns={[
          { header: "Field", cell: ({ name }) => name },
          { header: "Type", width: 120, cell: ({ type }) => type.toLowerCase() },
        ]}
      />
    </FormDialog>
  );
}

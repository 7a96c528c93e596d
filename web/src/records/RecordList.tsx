import { Database, Eraser, FileUp, ListFilter, SearchX, Trash2, Waves } from "lucide-react";
import { useMemo, useState } from "react";
import { Link, useNavigate } from "react-router";
import { mutate } from "../api/client";
import { useApi, usePaged } from "../api/hooks";
import { problemsOf, Refusal, refuse } from "../api/operation";
import { useDenial } from "../api/session";
import { MatchCountDocument } from "../streams/definition/definition.gen";
import { type Filter, hasItsValues, newRule, rulesOf, termsOf } from "../streams/definition/filter";
import { FilterEditor } from "../streams/definition/FilterEditor";
import { useFields } from "../streams/definition/useFields";
import { CreateStreamDocument } from "../streams/stream.gen";
import { Button, LinkButton } from "../ui/Button";
import { DataTable } from "../ui/DataTable";
import { openDialog } from "../ui/Dialog";
import { Alert, EmptyState } from "../ui/feedback";
import { SearchField, TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { plural } from "../ui/format";
import { FormDialog } from "../ui/FormDialog";
import { useDebounced, useSearchParam } from "../ui/hooks";
import { Blank, Page, Time } from "../ui/layout";
import { filterIn } from "./addresses";
import { deleteRecords } from "./deletion";
import { RecordsDocument, type RecordsQuery } from "./records.gen";

type Row = RecordsQuery["records"]["nodes"][number];

const propertyColumns = 3;
const isComplete = (filter: Filter | null) =>
  rulesOf(filter).every((rule) => rule.field && hasItsValues(rule)) && termsOf(filter).every(({ term }) => term);

/** The keys that the filter tests, and then those that the first rows have most often and do not already show as their name. */
function keysToShow(filter: Filter | null, rows: Row[]) {
  const counts = new Map<string, number>();
  for (const { name, properties } of rows) {
    for (const { key, value } of properties) if (value !== name) counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  const tested = new Map(rulesOf(filter).flatMap(({ field }) => (field.includes(".") ? [[field.toLowerCase(), field]] : [])));
  const common = [...counts].sort((a, b) => b[1] - a[1]).flatMap(([key]) => (tested.has(key.toLowerCase()) ? [] : [key]));
  return [...tested.values(), ...common].slice(0, Math.max(propertyColumns, tested.size));
}

export default function RecordList() {
  const navigate = useNavigate();
  const fields = useFields();
  const denial = useDenial("records", "CONSULTED");
  const streamDenial = useDenial("streams", "CONSULTED");
  const [typed, setTyped] = useSearchParam("search");
  const [filterText, setFilterText] = useSearchParam("filter");
  const parsed = useMemo(() => filterIn(filterText), [filterText]);
  const edited = parsed ?? null;
  const setFilter = (filter: Filter | null) => setFilterText(filter ? JSON.stringify(filter) : "");

  // While a rule is unfinished, the list stays with the last whole filter.
  const [whole, setWhole] = useState(isComplete(edited) ? edited : null);
  if (whole !== edited && isComplete(edited)) setWhole(edited);
  const variables = useDebounced({ filter: whole, search: typed.trim() || undefined }, 300);
  const list = usePaged(RecordsDocument, variables, (result) => result.records);
  // A count reads every record, so it waits for the first rows, and is not asked for if they are all that there is.
  const counted = useApi(MatchCountDocument, variables, { enabled: list.hasMore === true }).data?.records.totalCount;
  const count = list.hasMore ? counted : list.rows?.length;
  const narrowed = Boolean(variables.filter ?? variables.search);
  const problems = list.error instanceof Refusal ? problemsOf(list.error).filter(({ field }) => field[0] === "filter") : [];

  const [keys, setKeys] = useState(new Set<string>());
  const selected = keys.size > 0 ? (list.rows ?? []).filter(({ id }) => keys.has(id)).map(({ id }) => id) : [];
  const upload = (
    <LinkButton to="import" variant="primary" icon={FileUp} disabledReason={denial}>
      Import a file
    </LinkButton>
  );
  const none = list.rows?.length === 0 && !narrowed && !typed && !edited;

  return (
    <Page
      title="Records"
      description="The golden records, which export streams send on."
      actions={
        <>
          <LinkButton to="erasures" icon={Eraser}>
            Erasures
          </LinkButton>
          {!none && upload}
        </>
      }
    >
      {parsed === undefined && <Alert tone="warning">The filter in this address is damaged, so it is left out.</Alert>}
      {!none && (
        <div className="row wrap">
          <SearchField label="Search names and codes" value={typed} onChange={setTyped} />
          <Button icon={ListFilter} onPress={() => setFilter(edited ? null : { all: [newRule] })}>
            {edited ? "Clear filter" : "Filter"}
          </Button>
          {edited && (
            <Button
              icon={Waves}
              disabledReason={streamDenial ?? ((!isComplete(edited) || problems.length > 0) && "Complete the rules first.")}
              onPress={() => openDialog(() => <StreamFromFilter filter={edited} />)}
            >
              Make a stream of it
            </Button>
          )}
          {selected.length > 0 && (
            <Button icon={Trash2} disabledReason={denial} onPress={() => deleteRecords(selected, plural(selected.length, "record"))}>
              Delete {selected.length} selected
            </Button>
          )}
          <span className="grow" />
          <p className="muted numeric" role="status" aria-label="Count">
            {count === undefined ? !list.error && (narrowed && !list.rows ? "Searching…" : "Counting…") : plural(count, "record")}
          </p>
        </div>
      )}
      {edited && (
        <Form onSubmit={() => undefined} problems={problems} className="stack card">
          <FilterEditor name="filter" value={edited} onChange={setFilter} fields={fields} denial={undefined} />
        </Form>
      )}
      <DataTable
        label="Records"
        list={problems.length > 0 ? { rows: [] } : list}
        onRowClick={(record) => void navigate(record.id)}
        selection={{ keys, onChange: setKeys, nameOf: (record) => record.name ?? record.originCode }}
        empty={
          narrowed ? (
            <EmptyState icon={SearchX} title={problems.length > 0 ? "The filter has a problem" : "No records match"}>
              The search looks at names, codes and aliases. To look at other values, use the filter.
            </EmptyState>
          ) : (
            <EmptyState icon={Database} title="No records yet" action={upload}>
              A golden record is one thing that you know about, such as a customer or a city. Import a spreadsheet, and each row becomes
              one.
            </EmptyState>
          )
        }
        columns={[
          { header: "Name", cell: (record) => <Link to={record.id}>{record.name ?? record.originCode}</Link> },
          { header: "Origin code", width: 230, cell: (record) => record.originCode },
          ...keysToShow(variables.filter, list.firstPage?.records.nodes ?? []).map((header) => ({
            header,
            cell: ({ properties }: Row) => properties.find(({ key }) => key.toLowerCase() === header.toLowerCase())?.value ?? <Blank />,
          })),
          { header: "Changed", width: 140, cell: (record) => <Time at={record.modifiedDate} /> },
        ]}
      />
    </Page>
  );
}

function StreamFromFilter({ filter }: { filter: Filter }) {
  const navigate = useNavigate();
  const [name, setName] = useState("");

  async function create() {
    refuse({ "input.name": !name && "Enter a name." });
    const { stream } = await mutate(CreateStreamDocument, { input: { name, filter } });
    await navigate(`/streams/${stream?.id}`);
  }

  return (
    <FormDialog title="New export stream" action="Create" onSubmit={create}>
      <p className="muted">It gets this filter, but not the search. Nothing is sent until you choose a target and start it.</p>
      <TextField label="Name" name="input.name" autoFocus value={name} onChange={setName} />
    </FormDialog>
  );
}

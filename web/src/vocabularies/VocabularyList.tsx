import { BookA, FileUp, Plus, SearchX } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { Button, LinkButton } from "../ui/Button";
import { DataTable } from "../ui/DataTable";
import { openDialog } from "../ui/Dialog";
import { EmptyState } from "../ui/feedback";
import { SearchField } from "../ui/fields";
import { formatCount } from "../ui/format";
import { useSearchParam } from "../ui/hooks";
import { Page } from "../ui/layout";
import { searched } from "../ui/lists";
import { AddKeyDialog } from "./dialogs";
import { VocabulariesDocument } from "./vocabularies.gen";

const mostNamed = 30;

export default function VocabularyList() {
  const navigate = useNavigate();
  const denial = useDenial("records", "CONSULTED");
  const [search, setSearch] = useSearchParam("search");
  const { data, error } = useApi(VocabulariesDocument, {});
  const any = Boolean(data?.vocabularies.length);
  const rows = data?.vocabularies
    .map((vocabulary) => ({ ...vocabulary, matches: searched(vocabulary.keys, search, ({ name }) => [name]) ?? [] }))
    .filter(({ matches }) => matches.length > 0);
  const address = (name: string) => `/vocabularies/${encodeURIComponent(name)}${location.search}`;
  return (
    <Page
      title="Vocabularies"
      description="The keys that records have values for, and their types."
      actions={
        <>
          {any && <SearchField label="Search keys" value={search} onChange={setSearch} />}
          <Button
            variant={any ? "primary" : "default"}
            icon={Plus}
            disabledReason={denial}
            onPress={() => openDialog(() => <AddKeyDialog />)}
          >
            Add key
          </Button>
        </>
      }
    >
      <DataTable
        label="Vocabularies"
        list={{ rows, error }}
        rowKey={({ name }) => name}
        onRowClick={({ name }) => void navigate(address(name))}
        empty={
          any ? (
            <EmptyState icon={SearchX} title="No keys match" />
          ) : (
            <EmptyState
              icon={BookA}
              title="No vocabularies yet"
              action={
                <LinkButton to="/records/import" variant="primary" icon={FileUp} disabledReason={denial}>
                  Import a file
                </LinkButton>
              }
            >
              A vocabulary is a group of keys, such as customer.email and customer.country. An import makes one, with a key for each column.
            </EmptyState>
          )
        }
        columns={[
          { header: "Name", width: 240, cell: ({ name }) => <Link to={address(name)}>{name}</Link> },
          { header: "Keys", width: 90, align: "end", cell: ({ keys }) => formatCount(keys.length) },
          {
            header: search ? "Keys that match" : "Their names",
            cell: ({ name, matches }) =>
              matches
                .slice(0, mostNamed)
                .map((key) => key.name.slice(name.length + 1))
                .join(", "),
          },
        ]}
      />
    </Page>
  );
}

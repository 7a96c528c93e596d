import { Plus, SearchX } from "lucide-react";
import { useParams } from "react-router";
import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { StreamLinks } from "../components/StreamLinks";
import { recordsWhere } from "../records/addresses";
import { Button, LinkButton } from "../ui/Button";
import { DataTable } from "../ui/DataTable";
import { openDialog } from "../ui/Dialog";
import { Badge, EmptyState, NotFound, Pending } from "../ui/feedback";
import { SearchField } from "../ui/fields";
import { plural } from "../ui/format";
import { useDebounced, useSearchParam } from "../ui/hooks";
import { Page } from "../ui/layout";
import { searched } from "../ui/lists";
import { AddKeyDialog, ChangeTypeDialog } from "./dialogs";
import { typeLabel } from "./keyTypes";
import { KeyUsersDocument, VocabulariesDocument } from "./vocabularies.gen";

export default function VocabularyPage() {
  const { name = "" } = useParams();
  const [search, setSearch] = useSearchParam("search");
  const addDenial = useDenial("records", "CONSULTED");
  const changeDenial = useDenial("records", "ACCOUNTABLE");
  const withStreams = !useDenial("streams", "INFORMED");
  const { data, error } = useApi(VocabulariesDocument, {});
  // At most 1,000 keys come with their streams; a search reaches the others.
  const sought = useDebounced(search.trim()) || `${name}.`;
  const users = useApi(KeyUsersDocument, { search: sought }, { enabled: withStreams, keepPrevious: true }).data?.fields;
  if (!data) return <Pending error={error} />;
  const vocabulary = data.vocabularies.find((other) => other.name.toLowerCase() === name.toLowerCase());
  if (!vocabulary) return <NotFound what="vocabulary" back="/vocabularies" />;
  const streamsByKey = new Map(users?.map((field) => [field.name, field.streams]));

  return (
    <Page
      title={vocabulary.name}
      parents={[{ label: "Vocabularies", to: "/vocabularies" }]}
      description={`${plural(vocabulary.keys.length, "key")}. A key’s type decides which values it takes, how filters compare them, and the type of its column in a target.`}
      actions={
        <>
          <SearchField label="Search keys" value={search} onChange={setSearch} />
          <Button
            variant="primary"
            icon={Plus}
            disabledReason={addDenial}
            onPress={() => openDialog(() => <AddKeyDialog vocabulary={vocabulary.name} />)}
          >
            Add key
          </Button>
        </>
      }
    >
      <DataTable
        label="Keys"
        list={{ rows: searched(vocabulary.keys, search, (key) => [key.name]) }}
        rowKey={(key) => key.name}
        empty={<EmptyState icon={SearchX} title="No keys match" />}
        columns={[
          { header: "Key", cell: (key) => <span className="strong">{key.name}</span> },
          {
            header: "Type",
            width: 160,
            cell: (key) => <Badge tone={key.type === "TEXT" ? "neutral" : "info"}>{typeLabel(key.type)}</Badge>,
          },
          withStreams && { header: "Used by", cell: (key) => <Users streams={streamsByKey.get(key.name)} /> },
          {
            header: "Actions",
            hideHeader: true,
            width: 230,
            cell: (key) => (
              <div className="row snug">
                <LinkButton variant="ghost" small to={recordsWhere({ field: key.name, op: "EXISTS" })}>
                  View records
                </LinkButton>
                <Button
                  variant="ghost"
                  small
                  disabledReason={changeDenial}
                  onPress={() => openDialog(() => <ChangeTypeDialog field={key} />)}
                >
                  Change type
                </Button>
              </div>
            ),
          },
        ]}
      />
    </Page>
  );
}

function Users({ streams }: { streams: { id: string; name: string }[] | undefined }) {
  if (streams?.length === 0) return <span className="muted">No stream</span>;
  return <StreamLinks streams={streams ?? []} />;
}

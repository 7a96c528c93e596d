import { BookMarked, Plus } from "lucide-react";
import { usePaged } from "../api/hooks";
import { useDenial } from "../api/session";
import { StreamLinks } from "../components/StreamLinks";
import { LinkButton } from "../ui/Button";
import { EmptyState } from "../ui/feedback";
import { Blank, Time } from "../ui/layout";
import { ListPage } from "../ui/ListPage";
import { TermsDocument } from "./terms.gen";

export default function TermList() {
  const list = usePaged(TermsDocument, {}, (result) => result.terms);
  const add = (
    <LinkButton to="new" variant="primary" icon={Plus} disabledReason={useDenial("streams", "CONSULTED")}>
      New term
    </LinkButton>
  );
  return (
    <ListPage
      title="Terms"
      description="Named filters that streams share."
      list={list}
      add={add}
      search={{ noun: "terms", looksAt: "names and descriptions", textsOf: ({ name, description }) => [name, description] }}
      empty={
        <EmptyState icon={BookMarked} title="No terms yet" action={add}>
          A term gives a filter a name, such as active customers. Any number of streams can use it, and one edit changes them all.
        </EmptyState>
      }
      columns={[
        { header: "Description", cell: ({ description }) => description || <Blank /> },
        { header: "Streams", cell: ({ streams }) => (streams.length > 0 ? <StreamLinks streams={streams} /> : <Blank />) },
        { header: "Edited", width: 140, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
      ]}
    />
  );
}

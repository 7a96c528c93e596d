import { useNavigate } from "react-router";
import { mutate } from "../api/client";
import { useDenial } from "../api/session";
import type { Filter } from "../streams/definition/filter";
import { LinkButton } from "../ui/Button";
import { SubmitButton } from "../ui/Form";
import { Page } from "../ui/layout";
import { toast } from "../ui/toast";
import { TermForm, useTermDraft } from "./TermForm";
import { CreateTermDocument } from "./terms.gen";

export default function NewTerm() {
  const navigate = useNavigate();
  const denial = useDenial("streams", "CONSULTED");
  const draft = useTermDraft();

  async function create(filter: Filter) {
    const { name, description } = draft.values;
    const { term } = await mutate(CreateTermDocument, { input: { name, description, filter } });
    toast("The term is created.");
    await navigate(`/terms/${term?.id}`);
  }

  return (
    <Page title="New term" parents={[{ label: "Terms", to: "/terms" }]} description="Streams use a term as one row of their filters.">
      <TermForm
        {...{ draft, denial }}
        onSubmit={create}
        footer={
          <div className="row">
            <SubmitButton disabledReason={denial}>Create term</SubmitButton>
            <LinkButton to="/terms">Cancel</LinkButton>
          </div>
        }
      />
    </Page>
  );
}

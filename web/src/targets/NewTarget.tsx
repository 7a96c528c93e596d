import { useLocation, useNavigate, useParams } from "react-router";
import { mutate } from "../api/client";
import { useApi } from "../api/hooks";
import { refuse } from "../api/operation";
import { useDenial } from "../api/session";
import { ConnectorCards } from "../components/ConnectorCards";
import { settingsInput } from "../components/settingsDraft";
import { LinkButton } from "../ui/Button";
import { NotFound, Pending } from "../ui/feedback";
import { SubmitButton } from "../ui/Form";
import { useSearchParam } from "../ui/hooks";
import { Page } from "../ui/layout";
import { toast } from "../ui/toast";
import { TargetForm, useTargetDraft } from "./TargetForm";
import { ConnectorsDocument, CreateTargetDocument, type TargetConnectorFragment } from "./targets.gen";

const list = { label: "Export targets", to: "/targets" };

export default function NewTarget() {
  const { connector: chosen } = useParams();
  const { search } = useLocation();
  const { data, error } = useApi(ConnectorsDocument, {});
  if (!data) return <Pending error={error} />;
  if (!chosen) {
    return (
      <Page title="Add export target" parents={[list]} description="Which kind of system should records go to?">
        <ConnectorCards cards={data.connectors.map((connector) => ({ ...connector, to: connector.name + search }))} />
      </Page>
    );
  }
  const connector = data.connectors.find(({ name }) => name === chosen);
  return connector ? <Settings key={chosen} connector={connector} /> : <NotFound what="connector" back="/targets/new" />;
}

function Settings({ connector }: { connector: TargetConnectorFragment }) {
  const navigate = useNavigate();
  const denial = useDenial("exportTargets", "CONSULTED");
  const draft = useTargetDraft();
  // The stream whose export configuration sent the user here.
  const [stream] = useSearchParam("for");
  const back = stream && `/streams/${encodeURIComponent(stream)}/export`;

  async function create() {
    const { name, description, autoResume, settings } = draft.values;
    refuse({ "input.name": !name && "Enter a name." });
    const { target } = await mutate(CreateTargetDocument, {
      input: { name, description, autoResume, connector: connector.name, properties: settingsInput(settings) },
    });
    toast("The target is created.");
    await navigate(back || `/targets/${target?.id}`);
  }

  return (
    <Page
      title={`New ${connector.title} target`}
      parents={[list, { label: "Add", to: "/targets/new" }]}
      description={connector.description}
    >
      <TargetForm
        {...{ connector, draft, denial }}
        onSubmit={create}
        footer={
          <div className="row">
            <SubmitButton disabledReason={denial}>Create target</SubmitButton>
            <LinkButton to={back || "/targets"}>Cancel</LinkButton>
          </div>
        }
      />
    </Page>
  );
}

import { useNavigate, useParams } from "react-router";
import { useApi } from "../api/hooks";
import { FlowPage } from "../flows/FlowPage";
import { NotFound, Pending } from "../ui/feedback";
import { RedirectToId } from "../ui/RedirectToId";
import { remove, start, startFrom, stop } from "./controls";
import { PipelineDocument } from "./pipelines.gen";

export default function PipelinePage() {
  const { id = "" } = useParams();
  const navigate = useNavigate();
  const { data, error } = useApi(PipelineDocument, { id }, { poll: 1500 });
  if (!data) return <Pending error={error} />;
  const { pipeline } = data;
  if (!pipeline) return <NotFound what="pipeline" back="/pipelines" />;
  // An address may have the name, which would stop working with a rename.
  if (id !== pipeline.id) return <RedirectToId id={pipeline.id} />;
  return (
    <FlowPage
      flow={pipeline}
      tabs={[{ to: "edit", label: "Editor" }]}
      onStart={() => start(pipeline)}
      onStartFrom={() => startFrom(pipeline)}
      onStop={() => stop(pipeline)}
      onDelete={async () => (await remove(pipeline)) && navigate("/pipelines", { state: { discard: true } })}
    />
  );
}

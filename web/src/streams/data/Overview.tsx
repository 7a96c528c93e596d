import { Cable, SquareFunction, Waypoints } from "lucide-react";
import { useDenial } from "../../api/session";
import { LineageBar } from "../../components/LineageBar";
import { Preview } from "../../components/Preview";
import { LinkButton } from "../../ui/Button";
import { StreamPreviewDocument } from "../stream.gen";
import { useStream } from "../useStream";

export function Overview() {
  const { id, name, type, inbound, outbound } = useStream().stream;
  const denial = useDenial("streams", "CONSULTED");
  const attached = `new?stream=${encodeURIComponent(name)}`;
  return (
    <>
      <LineageBar kind="STREAM" name={name} inbound={inbound} outbound={outbound} />
      <div className="row wrap">
        <LinkButton small icon={Cable} to={`/connections/${attached}`} disabledReason={denial}>
          Attach a connection
        </LinkButton>
        <LinkButton small icon={SquareFunction} to={`/pipelines/${attached}`} disabledReason={denial}>
          Read it in a pipeline
        </LinkButton>
        <LinkButton small icon={Waypoints} to={`/lineage?focus=${id}`}>
          See the whole lineage
        </LinkButton>
      </div>
      <Preview subscription={StreamPreviewDocument} variables={(start) => ({ id, start })} changes={type === "CHANGE"} />
    </>
  );
}

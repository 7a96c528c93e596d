import { Pencil } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { Button } from "../../ui/Button";
import { confirm } from "../../ui/confirm";
import { StatusBadge } from "../../ui/feedback";
import { Card, Facts, Names } from "../../ui/layout";
import { useStream } from "../useStream";
import { Warnings } from "../Warnings";
import { leavings } from "./existing";
import { ExportWizard } from "./ExportWizard";
import { defaultProperties, modes } from "./mappings";

const edgeNames = { OUTGOING: "Outgoing, from this record", INCOMING: "Incoming, to this record" };

export function ExportTab() {
  const { stream, denial } = useStream();
  const navigate = useNavigate();
  const settings = stream.export;
  if (!settings) return <ExportWizard />;

  async function edit() {
    const body = "Saving a change there updates the target, usually by sending only the difference. You see what is sent before you save.";
    if (await confirm({ title: "Edit the export configuration?", body, action: "Edit" })) await navigate("edit");
  }

  const { target, mode, mappings } = settings;
  const matches = settings.matchOn.length > 0;
  return (
    <div className="stack">
      <div className="row between">
        <p className="muted">Where and how this stream sends its records.</p>
        <Button icon={Pencil} disabledReason={denial} onPress={edit}>
          Edit export configuration
        </Button>
      </div>
      <Warnings stream={stream} />
      <div className="columns">
        <Card title="Connector properties">
          <Facts
            facts={[
              [
                "Export target",
                <span className="row">
                  <Link to={`/targets/${target.id}`}>{target.name}</Link>
                  <StatusBadge status={target.health} />
                </span>,
              ],
              ["Target name", settings.name],
              [
                "Streaming mode",
                <>
                  {modes[mode].label}
                  <p className="field-help">{modes[mode].description}</p>
                </>,
              ],
              mode === "EVENT_LOG" && ["On reprocessing", settings.keepHistory ? "Earlier events are kept" : "Earlier events are replaced"],
              matches && ["Existing table, matched on", <Names names={settings.matchOn} />],
              matches && ["A record without a row", settings.insert ? "Gets one" : "Waits for one"],
              matches && ["The row of a record that leaves", leavings[settings.onLeave].label],
              !matches && ["Edges", settings.edges.map((edge) => edgeNames[edge]).join("; ") || "None"],
              settings.codes && ["Codes", "Sent"],
              settings.allowClear.length > 0 && ["Allowed unmasked", <Names names={settings.allowClear} />],
              settings.takeOver && ["Takes over", "It may empty a container that it did not make"],
            ]}
          />
        </Card>
        <Card title="Properties to export" actions={<Link to="../mappings">Manage field mappings</Link>}>
          <Facts
            facts={[
              ["Selected", mappings.length > 0 ? <Names names={mappings.map(({ name }) => name)} tone="info" /> : "None"],
              !matches && ["By default", <Names names={defaultProperties.filter((name) => !settings.omit.includes(name))} />],
            ]}
          />
        </Card>
      </div>
    </div>
  );
}

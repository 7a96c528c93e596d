import { PlugZap } from "lucide-react";
import type { Problem } from "../api/operation";
import { Button } from "../ui/Button";
import { Alert } from "../ui/feedback";
import { sentence } from "../ui/format";
import type { SettingFragment } from "./connectors.gen";

interface ConnectionTestProps {
  settings: SettingFragment[];
  disabledReason: string | false | undefined;
  onTest: () => unknown;
  /** Undefined until the present settings have been tried. */
  problems: readonly Problem[] | undefined;
  /** What a test that passed has found. */
  finding?: string | false;
}

/** The button that tries a connector's settings, and its verdict. */
export function ConnectionTest({ settings, disabledReason, onTest, problems, finding }: ConnectionTestProps) {
  return (
    <>
      <div className="row">
        <Button icon={PlugZap} disabledReason={disabledReason} onPress={onTest}>
          Test connection
        </Button>
        <p className="field-help">Tries these settings without saving them.</p>
      </div>
      {problems?.length === 0 && (
        <Alert tone="success" title="The connection works">
          {finding}
        </Alert>
      )}
      {problems && problems.length > 0 && (
        <Alert tone="danger" title="The test failed">
          {problems.map(({ field, message }, index) => {
            const setting = settings.find(({ name }) => name === field[2]);
            const place = setting?.advanced ? "in the advanced settings" : "above";
            return <p key={index}>{setting ? `See ${setting.title} ${place}.` : sentence(message)}</p>;
          })}
        </Alert>
      )}
    </>
  );
}

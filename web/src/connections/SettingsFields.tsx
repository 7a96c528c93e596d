import { Link } from "react-router";
import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { ConnectorSettings } from "../components/ConnectorSettings";
import type { SavedSettings, SettingsDraft } from "../components/settingsDraft";
import { type ConnectorKindFragment, SecretNamesDocument } from "./connections.gen";

/** The settings that a connection has itself. Beside an export target, those are few. */
export const ownSettings = ({ settings, settingsWithTarget }: ConnectorKindFragment, withTarget: boolean) =>
  withTarget ? settings.filter(({ name }) => settingsWithTarget?.includes(name)) : settings;

export const useSecretNames = () =>
  useApi(SecretNamesDocument, {}, { enabled: !useDenial("exportTargets", "INFORMED") }).data?.secrets.map(({ name }) => name) ?? [];

interface SettingsFieldsProps {
  kind: ConnectorKindFragment;
  withTarget: boolean;
  saved?: SavedSettings;
  disabled?: boolean;
  value: SettingsDraft;
  onChange: (value: SettingsDraft) => void;
}

export function SettingsFields({ kind, withTarget, ...props }: SettingsFieldsProps) {
  const settings = ownSettings(kind, withTarget);
  const namedSecrets = useSecretNames();
  return (
    <>
      <ConnectorSettings settings={settings} namedSecrets={namedSecrets} {...props} />
      {namedSecrets.length === 0 && settings.some(({ secret, advanced }) => secret && !advanced) && (
        <p className="field-help">
          A password that several connections share can be kept once, as a <Link to="/admin/secrets">named secret</Link>.
        </p>
      )}
    </>
  );
}

import { useState } from "react";
import { Checkbox, SelectField, TextField } from "../ui/fields";
import { Disclosure } from "../ui/layout";
import type { SettingFragment } from "./connectors.gen";
import { nothingSaved, type SavedSettings, type SettingsDraft } from "./settingsDraft";

interface ConnectorSettingsProps {
  settings: SettingFragment[];
  saved?: SavedSettings;
  /** The named secrets that a secret setting can refer to. */
  namedSecrets?: string[];
  disabled?: boolean;
  value: SettingsDraft;
  onChange: (value: SettingsDraft) => void;
}

/** The fields of a connector's declared settings, for the path `input.properties`. */
export function ConnectorSettings({
  settings,
  saved = nothingSaved,
  namedSecrets = [],
  disabled,
  value,
  onChange,
}: ConnectorSettingsProps) {
  const field = (setting: SettingFragment) => {
    const { [setting.name]: own, ...others } = value;
    const props = {
      setting,
      disabled,
      namedSecrets,
      hasSecret: saved.secrets.includes(setting.name),
      value: own,
      onChange: (text: string | undefined) => onChange(text === undefined ? others : { ...value, [setting.name]: text }),
    };
    return setting.secret ? <SecretField key={setting.name} {...props} /> : <PlainField key={setting.name} {...props} />;
  };
  const advanced = settings.filter((setting) => setting.advanced);
  const inUse = advanced.filter(({ name }) => value[name] ?? saved.secrets.includes(name)).length;
  return (
    <>
      {settings.filter((setting) => !setting.advanced).map(field)}
      {advanced.length > 0 && (
        <Disclosure title={inUse > 0 ? `Advanced settings (${inUse} set)` : "Advanced settings"}>{advanced.map(field)}</Disclosure>
      )}
    </>
  );
}

interface SettingProps {
  setting: SettingFragment;
  hasSecret: boolean;
  namedSecrets: string[];
  disabled?: boolean;
  value: string | undefined;
  onChange: (value: string | undefined) => void;
}

const propsOf = ({ name, title, help, required, default: preset }: SettingFragment) => ({
  label: title,
  name: `input.properties.${name}`,
  help,
  optional: !required && preset === null,
});

function PlainField({ setting, hasSecret, disabled, value = "", onChange }: SettingProps) {
  const field = { ...propsOf(setting), disabled };
  const chosen = value.toLowerCase() || (setting.default ?? "");
  switch (setting.kind) {
    case "BOOLEAN":
      return <Checkbox {...field} value={chosen === "true"} onChange={(on) => onChange(String(on))} />;
    case "CHOICE": {
      const choices = setting.default === null ? ["", ...setting.choices] : setting.choices;
      const options = choices.map((choice) => ({ value: choice, label: choice || "Not set" }));
      return <SelectField {...field} options={options} value={chosen} onChange={onChange} />;
    }
    default:
      return (
        <TextField
          {...field}
          help={hasSecret ? `${setting.help} A secret inside it is stored, and is not shown.` : setting.help}
          placeholder={setting.default ?? undefined}
          rows={setting.kind === "MULTILINE" ? 4 : undefined}
          mono={setting.kind === "MULTILINE"}
          inputMode={setting.kind === "INTEGER" ? "numeric" : undefined}
          value={value}
          onChange={onChange}
        />
      );
  }
}

function SecretField({ setting, hasSecret, namedSecrets, disabled, value, onChange }: SettingProps) {
  // What is being typed may, for a moment, equal a secret's name.
  const [typing, setTyping] = useState(false);
  const named = !typing && value !== undefined && namedSecrets.includes(value) ? value : "";
  const field = { ...propsOf(setting), disabled };
  const removing = hasSecret && value === "";
  return (
    <div className="stack tight">
      <div className="columns">
        <TextField
          {...field}
          type="password"
          autoComplete="new-password"
          rows={setting.kind === "MULTILINE" ? 4 : undefined}
          placeholder={named ? `The secret ${named}` : hasSecret && !removing ? "Stored. Type to replace it" : undefined}
          value={named ? "" : (value ?? "")}
          onChange={(text) => {
            setTyping(true);
            onChange(text || undefined);
          }}
        />
        {namedSecrets.length > 0 && (
          <SelectField
            label={`${setting.title} from a named secret`}
            disabled={disabled}
            options={["", ...namedSecrets].map((name) => ({ value: name, label: name || "None" }))}
            value={named}
            onChange={(name) => {
              setTyping(false);
              onChange(name);
            }}
          />
        )}
      </div>
      {hasSecret && !named && (
        <Checkbox label="Remove the stored secret" disabled={disabled} value={removing} onChange={(on) => onChange(on ? "" : undefined)} />
      )}
    </div>
  );
}

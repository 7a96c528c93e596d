/** A connector's settings by name. A stored secret that is absent here is kept, and an empty one is removed. */
export type SettingsDraft = Record<string, string>;

/** What a target or a connection has saved. */
export interface SavedSettings {
  properties: { name: string; value: string }[];
  /** The names of the settings that have a stored secret. */
  secrets: string[];
}

export const nothingSaved: SavedSettings = { properties: [], secrets: [] };

export const settingsDraft = ({ properties }: SavedSettings): SettingsDraft =>
  Object.fromEntries(properties.map(({ name, value }) => [name, value]));

/** The `properties` of an input. An empty value is sent only where it removes something. */
export function settingsInput(draft: SettingsDraft, saved = nothingSaved) {
  const stored = new Set([...saved.secrets, ...saved.properties.map(({ name }) => name)]);
  return Object.entries(draft).flatMap(([name, value]) => (value || stored.has(name) ? [{ name, value }] : []));
}

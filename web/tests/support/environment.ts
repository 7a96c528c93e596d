import { existsSync } from "node:fs";
import path from "node:path";

const checkout = path.resolve(import.meta.dirname, "../../..");

function onPath(...names: string[]) {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  return names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find((file) => existsSync(file));
}

export const chromium = process.env.SLUICE_TEST_CHROMIUM ?? onPath("chromium", "chromium-browser", "google-chrome");
export const binary = process.env.SLUICE_TEST_BINARY ?? path.join(checkout, "bin/sluice");
export const postgres = process.env.SLUICE_TEST_DATABASE_URL ?? "";
export const sharedFolder = process.env.SLUICE_TEST_DATA ?? path.join(checkout, "../shared/data");
/** A folder that `vite build --outDir` wrote, to test in place of the console in the binary. */
export const builtConsole = process.env.SLUICE_TEST_CONSOLE;
/** Where `checkPage` saves a picture of each page, if anywhere. */
export const screenshots = process.env.SLUICE_TEST_SCREENSHOTS;

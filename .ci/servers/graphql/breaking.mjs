// Usage: breaking.mjs PROMISED SCHEMA
// Lists the changes from one schema file to another that would break a client, and fails if there are any.
import { readFileSync } from "node:fs";
import { buildSchema, DangerousChangeType, findBreakingChanges, findDangerousChanges } from "graphql";

const [promised, schema] = process.argv.slice(2).map((path) => buildSchema(readFileSync(path, "utf8")));

const changes = [
  ...findBreakingChanges(promised, schema),
  // The operation still runs, and means something else.
  ...findDangerousChanges(promised, schema).filter(({ type }) => type === DangerousChangeType.ARG_DEFAULT_VALUE_CHANGE),
];
for (const { description } of changes) {
  console.error(description);
}
process.exitCode = changes.length > 0 ? 1 : 0;

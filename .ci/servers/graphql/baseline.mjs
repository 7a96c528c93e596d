// Usage: baseline.mjs SCHEMA
// Writes what a schema file promises: its types in order of name, without descriptions.
import { readFileSync } from "node:fs";
import { buildASTSchema, lexicographicSortSchema, parse, printSchema, visit } from "graphql";

const bare = visit(parse(readFileSync(process.argv[2], "utf8")), {
  enter: (_node, key) => (key === "description" ? null : undefined),
});
console.log("# What the API promises. CI refuses a schema.graphql that breaks it. Written by `.ci/run promise_api`.\n");
console.log(printSchema(lexicographicSortSchema(buildASTSchema(bare))));

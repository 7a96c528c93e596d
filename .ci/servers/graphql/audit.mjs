// Runs the GraphQL-over-HTTP audit against $SLUICE_URL, and writes the results as a JSON array.
import { auditServer } from "graphql-http";

const { SLUICE_URL, SLUICE_TOKEN } = process.env;

function fetchFn(url, options) {
  const headers = new Headers(options?.headers);
  headers.set("Authorization", `Bearer ${SLUICE_TOKEN}`);
  return fetch(url, { ...options, headers });
}

const results = await auditServer({ url: `${SLUICE_URL}/graphql`, fetchFn });
console.log(JSON.stringify(results.map(({ name, status, reason }) => ({ name, status, reason }))));

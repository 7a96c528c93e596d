// Usage: subscribe.mjs ws|sse OPERATION
// Subscribes at $SLUICE_URL with the protocol's reference client, and writes each event as a line of JSON.
import { createClient as createSSEClient } from "graphql-sse";
import { createClient as createWSClient } from "graphql-ws";
import WebSocket from "ws";

const [protocol, query] = process.argv.slice(2);
const url = `${process.env.SLUICE_URL}/graphql`;
const credentials = { Authorization: `Bearer ${process.env.SLUICE_TOKEN}` };

const clients = {
  ws: () => createWSClient({ url: url.replace(/^http/, "ws"), webSocketImpl: WebSocket, connectionParams: credentials, retryAttempts: 0 }),
  sse: () => createSSEClient({ url, headers: credentials, retryAttempts: 0 }),
};

try {
  for await (const event of clients[protocol]().iterate({ query })) {
    console.log(JSON.stringify(event));
  }
} catch (failure) {
  console.log(JSON.stringify({ closed: { code: failure.code, reason: failure.reason ?? failure.message } }));
}

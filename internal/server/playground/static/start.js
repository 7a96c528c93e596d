/* global GraphiQL, React, ReactDOM */

// Where GraphiQL persists the Headers editor, and each tab's copy of it.
const headersKey = "graphiql:headers";
const tabsKey = "graphiql:tabState";

function parseObject(text) {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {}; // The editor saves half-typed text too.
  }
}

// withToken sets Authorization in the editor's text and keeps the other headers.
function withToken(text, token) {
  const others = Object.entries(parseObject(text)).filter(([name]) => name.toLowerCase() !== "authorization");
  return JSON.stringify({ Authorization: `Bearer ${token}`, ...Object.fromEntries(others) }, null, 2);
}

// takeToken returns the token of a #token=… fragment, and removes it from the address.
function takeToken() {
  // In a fragment, + is not a space.
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token !== null) {
    history.replaceState(null, "", location.pathname + location.search);
  }
  return token;
}

// savedHeaders falls back on the open tab, as GraphiQL clears the editor's own entry each time it loads.
function savedHeaders() {
  const { tabs, activeTabIndex } = parseObject(localStorage.getItem(tabsKey));
  return localStorage.getItem(headersKey) || tabs?.[activeTabIndex]?.headers;
}

function saveToken(token) {
  localStorage.setItem(headersKey, withToken(savedHeaders(), token));
  const state = parseObject(localStorage.getItem(tabsKey));
  if (Array.isArray(state.tabs)) {
    state.tabs = state.tabs.map((tab) => ({ ...tab, headers: withToken(tab.headers, token) }));
    localStorage.setItem(tabsKey, JSON.stringify(state));
  }
}

const token = takeToken();
if (token) {
  saveToken(token);
}
const headers = savedHeaders() || withToken(null, "YOUR_TOKEN");
localStorage.setItem(headersKey, headers);

// A link pasted into the open page changes only the fragment, which loads nothing.
addEventListener("hashchange", () => {
  if (location.hash.startsWith("#token=")) {
    location.reload();
  }
});

// This also sends the headers as the WebSocket's init payload.
const send = GraphiQL.createFetcher({
  url: "/graphql",
  subscriptionUrl: `${location.origin.replace(/^http/, "ws")}/graphql`,
});

const examples = await (await fetch("/playground/examples.graphql")).text();

ReactDOM.createRoot(document.getElementById("playground")).render(
  React.createElement(GraphiQL, {
    // GraphiQL asks for the schema before its Headers editor exists.
    fetcher: (request, options) => send(request, { ...options, headers: options?.headers ?? parseObject(savedHeaders()) }),
    defaultQuery: examples,
    defaultHeaders: headers,
    defaultEditorToolsVisibility: "headers",
    shouldPersistHeaders: true,
  }),
);

import { TriangleAlert } from "lucide-react";
import { useEffect, useRef } from "react";
import { createBrowserRouter, Navigate, useRouteError } from "react-router";
import { routes as admin } from "../admin/routes";
import { connectionLost } from "../api/live";
import { useStore } from "../api/store";
import { routes as connections } from "../connections/routes";
import { routes as lineage } from "../lineage/routes";
import { routes as pipelines } from "../pipelines/routes";
import { routes as records } from "../records/routes";
import { routes as streams } from "../streams/routes";
import { routes as targets } from "../targets/routes";
import { routes as terms } from "../terms/routes";
import { Button } from "../ui/Button";
import { EmptyState, Loading, NotFound } from "../ui/feedback";
import { routes as vocabularies } from "../vocabularies/routes";
import { App } from "./App";

/** The server answers these first segments with the page, so a new one goes into internal/server/console too. */
const sections = { streams, connections, pipelines, lineage, targets, terms, records, vocabularies, admin };

export function createRouter() {
  return createBrowserRouter([
    {
      Component: App,
      HydrateFallback: Loading,
      ErrorBoundary: Crash,
      children: [
        {
          ErrorBoundary: Crash,
          children: [
            { index: true, element: <Navigate to="/streams" replace /> },
            ...Object.entries(sections).map(([path, children]) => ({ path, children })),
            { path: "*", element: <NotFound what="page" /> },
          ],
        },
      ],
    },
  ]);
}

function Crash() {
  const error = useRouteError();
  // A browser does not ask again for a script that it could not get, so only a reload helps once the server is back.
  const lost = useStore(connectionLost);
  const wasLost = useRef(false);
  useEffect(() => {
    if (wasLost.current && !lost) location.reload();
    wasLost.current = lost;
  }, [lost]);
  return (
    <EmptyState
      icon={TriangleAlert}
      title="This page could not be shown"
      action={<Button onPress={() => location.reload()}>Reload</Button>}
    >
      The server may be away, or may have been updated since the console was opened.{" "}
      {error instanceof Error && <code>{error.message}</code>}
    </EmptyState>
  );
}

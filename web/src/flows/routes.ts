import type { RouteObject } from "react-router";
import { lazyPage } from "../app/lazyPage";

const tab = (name: keyof typeof import("./tabs")) => async () => ({ Component: (await import("./tabs"))[name] });

/** The tabs that a connection and a pipeline both have. */
export const flowRoutes: RouteObject[] = [
  { path: "monitoring", lazy: lazyPage(() => import("./MonitoringTab")) },
  { path: "log", lazy: tab("LogTab") },
  { path: "parked", lazy: tab("ParkedTab") },
  { path: "owners", lazy: tab("OwnersTab") },
  { path: "audit", lazy: tab("AuditTab") },
];

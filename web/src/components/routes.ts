import type { RouteObject } from "react-router";
import { lazyPage } from "../app/lazyPage";

/** The tabs of everything that has owners. */
export const ownedRoutes: RouteObject[] = [
  { path: "owners", lazy: lazyPage(() => import("./Owners")) },
  { path: "audit", lazy: lazyPage(() => import("./AuditLog")) },
];

/** The tabs of streams, connections and pipelines. */
export const runningRoutes: RouteObject[] = [
  { path: "monitoring", lazy: lazyPage(() => import("./Monitoring")) },
  { path: "log", lazy: lazyPage(() => import("./Log")) },
  { path: "parked", lazy: lazyPage(() => import("./ParkedRecords")) },
  ...ownedRoutes,
];

import type { RouteObject } from "react-router";
import { lazyPage } from "../app/lazyPage";
import { ownedRoutes } from "../components/routes";

const create = lazyPage(() => import("./NewTarget"));
const tab = (name: keyof typeof import("./tabs")) => async () => ({ Component: (await import("./tabs"))[name] });

/** The pages under /targets. */
export const routes: RouteObject[] = [
  { index: true, lazy: lazyPage(() => import("./TargetList")) },
  { path: "new", lazy: create },
  { path: "new/:connector", lazy: create },
  {
    path: ":id",
    lazy: lazyPage(() => import("./TargetPage")),
    children: [
      { index: true, lazy: tab("SettingsTab") },
      { path: "health", lazy: tab("HealthTab") },
      { path: "streams", lazy: tab("StreamsTab") },
      ...ownedRoutes,
    ],
  },
];

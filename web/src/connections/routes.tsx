import type { RouteObject } from "react-router";
import { lazyPage } from "../app/lazyPage";
import { runningRoutes } from "../components/routes";

const create = lazyPage(() => import("./new/NewConnection"));
const tab = (name: keyof typeof import("./tabs")) => async () => ({ Component: (await import("./tabs"))[name] });

/** The pages under /connections. */
export const routes: RouteObject[] = [
  { index: true, lazy: lazyPage(() => import("./ConnectionList")) },
  { path: "new", lazy: create },
  { path: "new/:type/:connector", lazy: create },
  {
    path: ":id",
    lazy: lazyPage(() => import("./ConnectionPage")),
    children: [
      { index: true, lazy: tab("Overview") },
      { path: "settings", lazy: tab("SettingsTab") },
      { path: "runs", lazy: tab("RunsTab") },
      ...runningRoutes,
    ],
  },
];

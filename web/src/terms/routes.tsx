import type { RouteObject } from "react-router";
import { lazyPage } from "../app/lazyPage";
import { ownedRoutes } from "../components/routes";

const tab = (name: keyof typeof import("./tabs")) => async () => ({ Component: (await import("./tabs"))[name] });

/** The pages under /terms. */
export const routes: RouteObject[] = [
  { index: true, lazy: lazyPage(() => import("./TermList")) },
  { path: "new", lazy: lazyPage(() => import("./NewTerm")) },
  {
    path: ":id",
    lazy: lazyPage(() => import("./TermPage")),
    children: [{ index: true, lazy: tab("DefinitionTab") }, { path: "streams", lazy: tab("StreamsTab") }, ...ownedRoutes],
  },
];

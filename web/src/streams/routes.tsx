import type { RouteObject } from "react-router";
import { lazyPage } from "../app/lazyPage";
import { runningRoutes } from "../components/routes";

const list = lazyPage(() => import("./list/StreamList"));
const tab = (name: keyof typeof import("./tabs")) => async () => ({ Component: (await import("./tabs"))[name] });

/** The pages under /streams. */
export const routes: RouteObject[] = [
  { index: true, lazy: list },
  { path: "folders/:folder", lazy: list },
  { path: "new", lazy: lazyPage(() => import("./data/NewDataStream")) },
  {
    path: ":id",
    lazy: lazyPage(() => import("./StreamPage")),
    children: [
      { index: true, lazy: tab("HomeTab") },
      { path: "export", lazy: tab("ExportTab") },
      { path: "export/edit", lazy: tab("ExportWizard") },
      { path: "mappings", lazy: tab("MappingsTab") },
      { path: "preview", lazy: tab("ConditionTab") },
      { path: "data", lazy: tab("DataTab") },
      { path: "schema", lazy: tab("SchemaTab") },
      { path: "runs", lazy: tab("RunsTab") },
      { path: "verification", lazy: tab("VerificationTab") },
      { path: "history", lazy: tab("HistoryTab") },
      ...runningRoutes,
    ],
  },
];

import type { RouteObject } from "react-router";
import { lazyPage } from "../app/lazyPage";
import { runningRoutes } from "../components/routes";

/** The pages under /pipelines. Only the two that edit load the SQL editor. */
export const routes: RouteObject[] = [
  { index: true, lazy: lazyPage(() => import("./PipelineList")) },
  { path: "new", lazy: lazyPage(() => import("./NewPipeline")) },
  {
    path: ":id",
    lazy: lazyPage(() => import("./PipelinePage")),
    children: [
      { index: true, lazy: lazyPage(() => import("./Overview")) },
      { path: "edit", lazy: lazyPage(() => import("./EditorTab")) },
      ...runningRoutes,
    ],
  },
];

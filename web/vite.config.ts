import locales from "@react-aria/optimize-locales-plugin";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = process.env.SLUICE_URL ?? "http://127.0.0.1:8080";
const proxy = { "^/(graphql|signin|signout|playground|v1alpha2)": { target: server, ws: true } };

export default defineConfig({
  plugins: [react(), { ...locales.vite({ locales: ["en-US"] }), enforce: "pre" }],
  html: { cspNonce: "CSP_NONCE" },
  server: { proxy },
  build: {
    outDir: "../internal/server/console/dist",
    emptyOutDir: true,
    cssTarget: ["chrome123", "firefox120", "safari17.5"], // The first with light-dark().
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    license: { fileName: "licenses.txt" },
    rolldownOptions: {
      output: {
        // The build is committed. Libraries get files of their own, which an edit to a page leaves as they are.
        codeSplitting: {
          groups: [
            {
              name: "react",
              test: /node_modules\/(react|react-dom|react-router|scheduler|use-sync-external-store|@tanstack|graphql-ws)\//,
              priority: 3,
            },
            { name: "aria", test: /node_modules\/(react-aria|react-aria-components|react-stately|@internationalized|clsx)\//, priority: 2 },
            { name: "icons", test: /node_modules\/lucide-react\//, priority: 1 },
            { name: "charts", test: /node_modules\/uplot\//, priority: 1 },
            { name: "editor", test: /node_modules\/(@codemirror|@lezer)\//, priority: 1 },
            { name: "graph", test: /node_modules\/(@xyflow|@dagrejs)\//, priority: 1 },
            { name: "ui", test: /web\/src\/(api|ui)\/(?!Chart)/ },
          ],
        },
      },
    },
  },
});

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/vendor/", "**/dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  // Scripts named .js run in a browser, and those named .mjs in Node.
  { files: ["**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
];

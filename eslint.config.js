import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["dist/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-implied-eval": "error",
      "no-eval": "error",
      "no-throw-literal": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: ["internal/web/**"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["internal/web/**"], languageOptions: { globals: globals.browser } },
];

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv", ".tools", "build"] },
  js.configs.recommended,
  { files: ["edged/**/*.js"], languageOptions: { globals: globals.browser } },
];

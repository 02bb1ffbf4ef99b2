import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";

export default [js.configs.recommended, {
    languageOptions: {sourceType: "script"},
    plugins: {"@stylistic": stylistic},
    rules: {
        // The scripts share a scope, which only the type checker sees whole.
        "no-undef": "off",
        "eqeqeq": "error",
        "no-eval": "error",
        "no-shadow": "error",
        "no-var": "error",
        "prefer-const": "error",
        "max-lines-per-function": ["error", 70],
        "no-restricted-syntax": ["error", {
            selector: "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
            message: "users' text must stay text: use make() or textContent",
        }],
        "@stylistic/semi": "error",
        "@stylistic/quotes": ["error", "double"],
        "@stylistic/indent": ["error", 4],
        "@stylistic/max-len": ["error", 120],
    },
}];

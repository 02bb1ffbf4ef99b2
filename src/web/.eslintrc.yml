root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020}
rules:
  no-undef: "off"  # the scripts share a scope, which only the type checker sees whole
  eqeqeq: error
  no-eval: error
  no-shadow: error
  no-var: error
  prefer-const: error
  semi: error
  quotes: [error, double]
  indent: [error, 4]
  max-len: [error, 120]
  max-lines-per-function: [error, 70]
  no-restricted-syntax:
    - error
    - selector: "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]"
      message: "users' text must stay text: use make() or textContent"

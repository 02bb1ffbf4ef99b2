expr_dep = declare_dependency(
  link_with: static_library('expr',
    'ad_names.c', 'arena.c', 'builtin.c', 'builtin_lists.c', 'builtin_numbers.c', 'builtin_splitting.c',
    'builtin_strings.c', 'evaluator.c', 'formula.c', 'lexer.c', 'parser.c', 'pattern.c',
    'printer.c', 'source.c', 'symbol.c', 'tree.c',
    dependencies: [base_dep, pcre2],
  ),
  dependencies: base_dep,
)

alias_target('harnesses',
  executable('bench-matches', 'matches.c', dependencies: expr_dep),
  executable('bench-negotiation', 'negotiation.c', dependencies: [engine_dep, formats_dep]),
  executable('bench-passes', 'passes.c', dependencies: [engine_dep, formats_dep]),
  executable('bench-phantoms', 'phantoms.c', dependencies: cluster_dep),
)

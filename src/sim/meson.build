sim_needs = [engine_dep, formats_dep]

sim_dep = declare_dependency(
  link_with: static_library('sim',
    'fit.c', 'generate.c', 'metrics.c', 'report.c', 'sim.c',
    dependencies: sim_needs,
  ),
  dependencies: sim_needs,
)

sim_needs = [engine_dep, formats_dep, web_dep]

sim_dep = declare_dependency(
  link_with: static_library('sim',
    'attempt.c', 'experiment.c', 'fit.c', 'generate.c', 'groups.c', 'html.c', 'metrics.c',
    'report.c', 'sim.c',
    'advice.c', 'future.c', 'journal.c', 'journal_replay.c', 'whatif.c', 'tune.c',
    dependencies: sim_needs,
  ),
  dependencies: sim_needs,
)

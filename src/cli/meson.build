cli_needs = [
  model_dep,
  jansson,
  smartcols,
  sim_dep,
]

cli_dep = declare_dependency(
  link_with: static_library('cli',
    'command.c',
    'commands.c',
    'eval.c',
    'output.c',
    'sim.c',
    'table.c',
    'trial.c',
    'trial_print.c',
    dependencies: cli_needs,
  ),
  dependencies: cli_needs,
)

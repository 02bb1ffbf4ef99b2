cli_needs = [
  model_dep,
  jansson,
  smartcols,
]

cli_dep = declare_dependency(
  link_with: static_library('cli',
    'command.c',
    'commands.c',
    'output.c',
    'table.c',
    dependencies: cli_needs,
  ),
  dependencies: cli_needs,
)

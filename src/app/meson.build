rota_runner = executable('rota-runner', 'rota-runner.c', dependencies: runner_dep, install: true)
programs = [
  executable('rota', 'rota.c', dependencies: cli_dep, install: true),
  executable('rotad', 'rotad.c', dependencies: server_dep, install: true),
  rota_runner,
]

alias_target('programs', programs)

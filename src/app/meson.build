programs = [
  executable('rota', 'rota.c', dependencies: cli_dep, install: true),
]

alias_target('programs', programs)

rota = executable('rota', 'rota.c', dependencies: cli_dep, install: true)
rota_runner = executable('rota-runner', 'rota-runner.c', dependencies: runner_dep, install: true)
rota_compat = executable('rota-compat', 'rota-compat.c', dependencies: compat_dep, install: true)
link_commands = find_program(meson.project_source_root() / 'tools/link_commands.sh')
meson.add_install_script(link_commands, get_option('bindir') / 'rota-compat')

programs = [
  custom_target('links', output: 'links.stamp', command: [link_commands, rota_compat, '@OUTPUT@'],
    build_by_default: true),
  rota,
  executable('rotad', 'rotad.c', dependencies: [aws_dep, cluster_dep], install: true),
  rota_runner,
]

alias_target('programs', programs)

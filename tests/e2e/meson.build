test('e2e', find_program('/usr/bin/python3'),
  args: ['-B', '-m', 'pytest', '-q', '-n', '4', meson.current_source_dir()],
  workdir: meson.project_source_root(),
  env: {'ROTA_BIN_DIR': meson.project_build_root() / 'src/app'},
  depends: programs,
  suite: 'e2e',
  timeout: 600,
)

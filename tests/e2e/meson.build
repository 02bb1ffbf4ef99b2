faults = []
foreach name : ['settable_clock', 'volatile_disk']
  faults += shared_library(name, 'faults' / name + '.c', override_options: ['b_sanitize=none'])
endforeach

test('e2e', find_program('/usr/bin/python3'),
  args: ['-B', '-m', 'pytest', '-q', '-n', '4', '--dist', 'loadgroup', meson.current_source_dir()],
  workdir: meson.project_source_root(),
  env: {
    'FAKE_NVML': fake_nvml.full_path(),
    'ROTA_BIN_DIR': meson.project_build_root() / 'src/app',
  },
  depends: [programs, faults, fake_nvml],
  suite: 'e2e',
  timeout: 600,
)

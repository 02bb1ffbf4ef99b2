faults = []
foreach name : ['settable_clock', 'volatile_disk']
  faults += shared_library(name, 'faults' / name + '.c', override_options: ['b_sanitize=none'])
endforeach

# `./run test` runs the large ones optimised, and the rest under the sanitizers.
foreach suite, selection : {'e2e': 'not large', 'large': 'large'}
  test(suite, find_program('/usr/bin/python3'),
    args: ['-B', '-m', 'pytest', '-q', '-n', '4', '--dist', 'loadgroup', '-m', selection,
      meson.current_source_dir()],
    workdir: meson.project_source_root(),
    env: {
      'FAKE_NVML': fake_nvml.full_path(),
      'ROTA_BIN_DIR': meson.project_build_root() / 'src/app',
    },
    depends: [programs, faults, fake_nvml],
    suite: suite,
    is_parallel: false,
    timeout: 900,
  )
endforeach

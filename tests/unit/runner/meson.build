# Not under the real one's name: Meson puts this folder on the library path of every test.
fake_nvml = shared_library('fake_nvml', 'fake_nvml.c',
  c_args: '-Wno-missing-prototypes', override_options: ['b_sanitize=none'])
wild_clock = shared_library('wild_clock', 'wild_clock.c', override_options: ['b_sanitize=none'])
rig = static_library('rig', 'rig.c', dependencies: runner_dep)

foreach name : ['launch', 'limits', 'parts', 'recovery']
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name), link_with: rig, dependencies: runner_dep),
    env: {
      'FAKE_NVML': fake_nvml.full_path(),
      'ROTA_RUNNER': rota_runner.full_path(),
      'WILD_CLOCK': wild_clock.full_path(),
    },
    depends: [fake_nvml, rota_runner, wild_clock],
    suite: 'runner', protocol: 'tap', timeout: 180)
endforeach

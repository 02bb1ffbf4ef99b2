scenario_dep = declare_dependency(
  link_with: static_library('scenario', 'referee.c', 'scenario.c',
    dependencies: [engine_dep, formats_dep]),
  dependencies: [engine_dep, formats_dep],
)

foreach name : ['calendar', 'properties']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: scenario_dep),
    suite: 'engine', protocol: 'tap', timeout: 300)
endforeach

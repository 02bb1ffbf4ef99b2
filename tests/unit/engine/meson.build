scenario_dep = declare_dependency(
  link_with: static_library('scenario', 'referee.c', 'scenario.c', 'world.c',
    dependencies: [engine_dep, formats_dep]),
  dependencies: [engine_dep, formats_dep],
)

foreach name : ['balanced', 'calendar', 'properties']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: scenario_dep),
    suite: 'engine', protocol: 'tap', timeout: 300)
endforeach

steps = static_library('steps', 'steps.c', dependencies: scenario_dep)
foreach name : [
  'breaches', 'life_cycle', 'no_limit', 'orders', 'pbs', 'promises', 'quotas', 'reservations',
  'scale', 'shares', 'boosts', 'matchmaking', 'preemption', 'preemption_loops', 'queue_trees',
]
  test(name,
    executable('test_engine_' + name, 'test_@0@.c'.format(name), link_with: steps,
      dependencies: [scenario_dep, dependency('threads')]),
    suite: 'engine', protocol: 'tap', timeout: 300)
endforeach

foreach name : ['future', 'reasons']
  test(name,
    executable('test_engine_' + name, 'test_@0@.c'.format(name), link_with: steps,
      dependencies: [scenario_dep, sim_dep]),
    suite: 'engine', protocol: 'tap', timeout: 300)
endforeach

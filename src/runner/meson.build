runner_link_dep = declare_dependency(
  link_with: static_library('runner_link', 'link.c', 'wire.c', dependencies: protocol_dep),
  dependencies: protocol_dep,
)

runner_dep = declare_dependency(
  link_with: static_library('runner',
    'cgroup.c', 'cpus.c', 'crew.c', 'gpus.c', 'home.c', 'image.c', 'keeper.c', 'processes.c',
    'runner.c', 'spawn.c', 'system.c',
    dependencies: [runner_link_dep, hwloc],
  ),
  dependencies: [runner_link_dep, hwloc],
)

formats_dep = declare_dependency(
  link_with: static_library('formats',
    'lines.c',
    'swf.c', 'tally.c', 'workload.c', 'workload_json.c', 'workload_read.c',
    dependencies: [model_dep, libyaml, zlib],
  ),
  dependencies: model_dep,
)

formats_dep = declare_dependency(
  link_with: static_library('formats',
    'lines.c', 'request_json.c', 'script.c', 'user_file.c',
    'settings_file.c', 'settings_keys.c', 'settings_nodes.c', 'settings_rules.c', 'yaml_tree.c',
    'swf.c', 'tally.c', 'workload.c', 'workload_json.c', 'workload_read.c',
    dependencies: [model_dep, libyaml, zlib],
  ),
  dependencies: model_dep,
)

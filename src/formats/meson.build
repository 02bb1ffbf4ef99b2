formats_dep = declare_dependency(
  link_with: static_library('formats',
    'lines.c', 'request_json.c', 'script.c', 'user_file.c',
    'settings_amend.c',
    'settings_file.c', 'settings_keys.c', 'settings_nodes.c', 'settings_rules.c', 'yaml_tree.c',
    'settings_policy.c', 'settings_queues.c', 'settings_text.c',
    'settings_http.c',
    'swf.c', 'tally.c', 'workload.c', 'workload_json.c', 'workload_read.c',
    'history/condor.c', 'history/history.c', 'history/own.c', 'history/pbs.c', 'history/sacct.c',
    'import/draft.c', 'import/pbs.c', 'import/pbs_files.c', 'import/pbs_queues.c', 'import/yarn.c',
    dependencies: [model_dep, libyaml, zlib],
  ),
  dependencies: model_dep,
)

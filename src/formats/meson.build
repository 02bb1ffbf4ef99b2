formats_dep = declare_dependency(
  link_with: static_library('formats',
    'lines.c',
    dependencies: [model_dep, libyaml, zlib],
  ),
  dependencies: model_dep,
)

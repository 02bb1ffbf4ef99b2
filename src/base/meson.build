base_dep = declare_dependency(
  link_with: static_library('base',
    'error.c', 'heap.c', 'host.c', 'json.c', 'text.c', 'units.c',
    include_directories: src_include,
    dependencies: [glib, jansson, libm],
  ),
  include_directories: src_include,
  dependencies: [glib, jansson, libm],
)

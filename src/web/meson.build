web_dep = declare_dependency(
  link_with: static_library('web', 'assets.c', 'page.c',
    c_args: '-DCHART_LIBRARY="@0@"'.format(get_option('chartjs')),
    dependencies: base_dep,
  ),
  dependencies: base_dep,
)

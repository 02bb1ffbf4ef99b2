embed = find_program(meson.project_source_root() / 'tools/embed.py')

# A page's scripts are joined in this order, and share one scope.
assets = {
  'web_chart_library': [get_option('chartjs')],
  'web_style': ['style.css'],
  'web_report_body': ['report.html'],
  'web_report_script': [
    'format.js', 'model.js', 'schedule.js', 'timeline.js', 'waits.js', 'report.js'],
}
web_sources = ['page.c']
foreach name, inputs : assets
  web_sources += custom_target(input: inputs, output: name + '.c',
    command: [embed, '@OUTPUT@', name, '@INPUT@'])
endforeach

web_dep = declare_dependency(
  link_with: static_library('web', web_sources, dependencies: base_dep),
  dependencies: base_dep,
)

embed = find_program(meson.project_source_root() / 'tools/embed.py')

# A page's scripts are joined in this order, and share one scope.
common_scripts = ['format.js', 'spans.js', 'charts.js']
assets = {
  'web_chart_library': [get_option('chartjs')],
  'web_report_style': ['style.css'],
  'web_report_body': ['report.html'],
  'web_report_script': common_scripts + [
    'model.js', 'schedule.js', 'timeline.js', 'waits.js', 'report.js'],
  'web_live_style': ['style.css', 'live/page.css'],
  'web_live_body': ['live/page.html'],
  'web_live_script': common_scripts + [
    'live/daemon.js', 'live/parts.js', 'live/route.js', 'live/words.js', 'live/agenda.js',
    'live/painter.js', 'live/calendar.js', 'live/queue.js', 'live/output.js', 'live/job.js',
    'live/cluster.js', 'live/whatif.js', 'live/main.js'],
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

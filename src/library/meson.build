static_library('rota', dependencies: [engine_dep, formats_dep], install: true)

install_headers('rota.h', subdir: 'rota')
foreach folder, names : {
  'base': ['error', 'units'],
  'engine': ['engine', 'inspect', 'restore'],
  'expr': ['expr', 'formula', 'value'],
  'formats': ['settings_file'],
  'model': ['admission', 'job', 'policy', 'request', 'reservation', 'settings', 'shape'],
}
  foreach name : names
    install_headers('..' / folder / name + '.h', subdir: 'rota' / folder)
  endforeach
endforeach

import('pkgconfig').generate(name: 'rota', description: 'The engine of the rota batch scheduler',
  subdirs: 'rota', libraries: ['-L${libdir}', '-lrota', '-lm'],
  requires: ['glib-2.0', 'jansson', 'libpcre2-8', 'yaml-0.1'])

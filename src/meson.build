# A folder may use only those above it. Each defines NAME_dep.
src_include = include_directories('.')

subdir('base')
subdir('expr')
subdir('model')
subdir('engine')
subdir('protocol')
subdir('formats')
subdir('client')
subdir('runner')
subdir('sim')
subdir('cli')
subdir('app')

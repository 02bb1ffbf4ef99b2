# One folder of GLib test programs for each folder of src/.
subdir('base')
subdir('expr')
subdir('model')
subdir('formats')
subdir('sim')
subdir('runner')
subdir('store')
subdir('engine')

# One folder of GLib test programs for each folder of src/.
subdir('base')
subdir('expr')
subdir('sim')
subdir('runner')
subdir('engine')

subdir('unit')
subdir('e2e')

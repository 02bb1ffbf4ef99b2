subdir('unit')
subdir('e2e')
subdir('fuzz')

# These write their cases in JSON and YAML, so they link the readers too.
foreach name : ['admission', 'request']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: formats_dep),
    suite: 'model', protocol: 'tap')
endforeach

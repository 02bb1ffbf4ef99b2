foreach name : ['heap', 'text', 'units']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: base_dep),
    suite: 'base', protocol: 'tap')
endforeach

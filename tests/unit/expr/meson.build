foreach name : ['ad', 'formula', 'language', 'limits', 'recorded_cases']
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [expr_dep, jansson]),
    suite: 'expr', protocol: 'tap')
endforeach

foreach name : ['metrics', 'workload']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: sim_dep),
    suite: 'sim', protocol: 'tap')
endforeach

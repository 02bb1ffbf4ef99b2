foreach name : ['foreign', 'lines', 'request_json', 'script', 'settings_file']
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [formats_dep, zlib]),
    suite: 'formats', protocol: 'tap')
endforeach

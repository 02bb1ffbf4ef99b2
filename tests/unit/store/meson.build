test('store', executable('test_store', 'test_store.c', dependencies: store_dep),
  suite: 'store', protocol: 'tap')

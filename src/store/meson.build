store_dep = declare_dependency(
  link_with: static_library('store',
    'record.c', 'rows.c', 'salvage.c', 'schema.c', 'sql.c', 'store.c',
    dependencies: [model_dep, jansson, sqlite],
  ),
  dependencies: [model_dep, jansson, sqlite],
)

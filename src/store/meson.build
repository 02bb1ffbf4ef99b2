store_dep = declare_dependency(
  link_with: static_library('store',
    'columns.c', 'database.c', 'file.c', 'move.c', 'postgres.c', 'record.c', 'rows.c', 'salvage.c',
    'schema.c', 'sqlite.c', 'store.c',
    dependencies: [model_dep, jansson, libpq, sqlite],
  ),
  dependencies: [model_dep, jansson, sqlite],
)

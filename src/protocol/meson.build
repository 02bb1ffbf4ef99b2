protocol_dep = declare_dependency(
  link_with: static_library('protocol',
    'instance.c', 'phrases.c', 'rpc.c', 'socket.c',
    dependencies: [model_dep, jansson],
  ),
  dependencies: [model_dep, jansson],
)

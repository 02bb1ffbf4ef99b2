cluster_needs = [server_dep, libcrypto, libnats]

cluster_dep = declare_dependency(
  link_with: static_library('cluster',
    'agent.c', 'bus.c', 'certificate.c', 'controller.c', 'credential.c', 'elastic.c', 'setup.c',
    'shell.c', 'standby.c', 'tunnel.c', 'uplink.c',
    dependencies: cluster_needs,
  ),
  dependencies: cluster_needs,
)

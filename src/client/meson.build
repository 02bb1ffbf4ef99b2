client_dep = declare_dependency(
  link_with: static_library('client', 'client.c', 'listing.c', dependencies: protocol_dep),
  dependencies: protocol_dep,
)

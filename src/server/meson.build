# With glibc's allocator, once a large batch has been through it, a listing takes twice as long.
server_needs = [
  engine_dep, formats_dep, libevent, libevent_http, libmimalloc, protocol_dep, runner_link_dep,
  sim_dep, store_dep, web_dep,
]

server_dep = declare_dependency(
  link_with: static_library('server',
    'actions.c', 'admin.c', 'arming.c', 'background.c', 'backup.c', 'batch.c', 'call.c', 'caller.c',
    'chores.c', 'cluster.c', 'control.c', 'edit.c', 'end_command.c', 'flights.c', 'hook.c',
    'jobs.c', 'launch.c', 'ledger.c', 'listener.c', 'listing.c', 'log.c', 'node.c', 'recovery.c',
    'requests.c', 'rerun.c', 'reservations.c', 'server.c', 'submit.c', 'values.c', 'view.c',
    'waits.c',
    'landing.c', 'relay.c',
    'forecast.c', 'past.c', 'recorder.c', 'studies.c', 'whatif.c', 'why.c',
    'audit.c', 'calendar.c', 'definitions.c', 'job_output.c', 'telemetry.c', 'tokens.c',
    'http/api.c', 'http/connection.c', 'http/events.c', 'http/exchange.c', 'http/http.c',
    'http/openapi.c', 'http/page.c', 'http/routes.c',
    dependencies: server_needs,
  ),
  dependencies: server_needs,
)

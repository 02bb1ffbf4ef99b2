engine_dep = declare_dependency(
  link_with: static_library('rota',
    'array.c', 'booking.c', 'class.c', 'configure.c', 'control.c', 'dependency.c', 'edit.c',
    'engine.c', 'inspect.c', 'job.c', 'lane.c', 'pass.c', 'plan.c', 'priority.c', 'promise.c',
    'quota.c', 'reasons.c', 'repair.c', 'reserve.c', 'restore.c', 'site.c',
    'calendar/calendar.c', 'calendar/search.c', 'calendar/timeline.c',
    'order/formula.c', 'order/history.c', 'order/order.c', 'order/quick.c',
    'share/tree.c',
    dependencies: model_dep,
  ),
  dependencies: model_dep,
)

engine_dep = declare_dependency(
  link_with: static_library('rota',
    'array.c', 'booking.c', 'class.c', 'configure.c', 'control.c', 'copy.c', 'dependency.c',
    'edit.c', 'engine.c', 'estimate.c', 'inspect.c', 'job.c', 'lane.c', 'pass.c', 'plan.c', 'priority.c',
    'promise.c', 'quota.c', 'reasons.c', 'repair.c', 'reserve.c', 'restore.c', 'site.c',
    'calendar/calendar.c', 'calendar/search.c', 'calendar/timeline.c',
    'order/boost.c', 'order/formula.c', 'order/history.c', 'order/order.c', 'order/pie.c',
    'order/quick.c',
    'preempt/grounds.c', 'preempt/preempt.c', 'preempt/suspend.c', 'preempt/victims.c',
    'share/apportion.c', 'share/queues.c', 'share/tree.c',
    dependencies: model_dep,
  ),
  dependencies: model_dep,
)

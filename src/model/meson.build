model_dep = declare_dependency(
  link_with: static_library('model',
    'job.c', 'keywords.c', 'policy.c', 'reservation.c', 'settings.c', 'shape.c',
    dependencies: expr_dep,
  ),
  dependencies: expr_dep,
)

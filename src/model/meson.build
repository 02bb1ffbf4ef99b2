model_dep = declare_dependency(
  link_with: static_library('model',
    'admission.c', 'ads.c', 'job.c', 'keywords.c', 'match.c',
    'node_kinds.c', 'policy.c', 'request.c',
    'request_fields.c', 'reservation.c', 'settings.c', 'shape.c',
    dependencies: expr_dep,
  ),
  dependencies: expr_dep,
)

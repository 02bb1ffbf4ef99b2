compat_dep = declare_dependency(
  link_with: static_library('compat',
    'batch.c',
    'tools.c',
    'pbs/qsub.c',
    'slurm/sbatch.c',
    dependencies: cli_dep,
  ),
  dependencies: cli_dep,
)

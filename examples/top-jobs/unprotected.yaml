# As PBS without strict_ordering: the formula sorts the jobs, and no room is held.
nodes:
  - {name: "n[1-4]", cpus: 16}
policy: firstfit
formula: ncpus * walltime + eligible_time

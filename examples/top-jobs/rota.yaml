nodes:
  - {name: "n[1-4]", cpus: 16}
policy: easy
formula: ncpus * walltime + eligible_time
backfill_depth: 3

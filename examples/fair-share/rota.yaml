nodes:
  - {name: "n[1-4]", cpus: 8}
policy: fairshare

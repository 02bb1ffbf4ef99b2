# As PBS with fair_share and strict_ordering: bookings are made anew in each pass.
nodes:
  - {name: "n[1-4]", cpus: 8}
policy: fairshare
promises: false
max_starve: none

nodes: [{name: n1, cpus: 8}]
policy: fcfs

nodes: [{name: n, count: 4, cpus: 16, mem: 256G}]
policy: endtime

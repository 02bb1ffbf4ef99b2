nodes: [{name: slot, count: 70, cpus: 1}]
policy: matchmaker
users: {bob: {priority_factor: 2}, cy: {priority_factor: 4}}

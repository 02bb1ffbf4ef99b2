#!/usr/bin/env bash
# A cluster of two-cpu nodes on this machine: nats-server, a controller, and a runner and an agent
# for each node. `./run cluster N` builds the programs and runs this with them on PATH.
set -euo pipefail

count=${1:-}
[[ $count =~ ^[1-9][0-9]{0,2}$ ]] || { echo "usage: ./run cluster N, from 1 to 999" >&2 && exit 2; }
ROTA_HOME=$(realpath -m "${ROTA_HOME:-$(mktemp -d)}")
export ROTA_HOME
settings=$ROTA_HOME/rota.yaml
mark='# written by ./run cluster'

unused_port() {
    local port
    while port=$((20000 + RANDOM % 10000)) && grep -qs "$(printf ':%04X ' $port)" /proc/net/tcp*; do
        :
    done
    echo $port
}

mkdir -p "$ROTA_HOME"
touch "$settings"
sed -i "/$mark\$/d" "$settings"
if grep -qE '^(nodes|cluster):' "$settings"; then
    echo "run: $settings has nodes or a cluster of its own: choose another ROTA_HOME" >&2
    exit 1
fi
[[ -z $(tail -c1 "$settings") ]] || echo >>"$settings"
cat >>"$settings" <<END
nodes: [{name: "n[1-$count]", cpus: 2}]  $mark
cluster: {nats: "127.0.0.1:$(unused_port)", lease: 20s}  $mark
END
rota cluster init >/dev/null

clean_up() {
    trap '' INT TERM HUP
    rota server stop 2>/dev/null
    jobs -p | xargs -r kill 2>/dev/null
    wait
}
trap 'set +e; clean_up' EXIT
trap 'exit 0' INT TERM HUP

nats-server -c "$ROTA_HOME/cluster/nats.conf" 2>"$ROTA_HOME/cluster/nats.log" &
rota server stop 2>/dev/null
rota server start &>/dev/null || rota server start
for name in $(seq -f 'n%g' "$count"); do
    folder=$ROTA_HOME/nodes/$name
    mkdir -p "$folder"
    rm -f "$folder/runner/socket"
    rota-runner "$folder" &
    while [[ ! -S $folder/runner/socket ]] && kill -0 $!; do sleep 0.01; done
    credential=$ROTA_HOME/cluster/nodes/$name.json
    ROTA_HOME=$folder rotad agent "$credential" 2>>"$folder/agent.log" &
done

for _ in {1..100}; do
    rota nodes --json | grep -q '"found": *null' || break
    sleep 0.1
done
rota nodes
printf '\nIn another terminal:\n  export ROTA_HOME=%q PATH=%q:%s\n' \
    "$ROTA_HOME" "$(dirname "$(command -v rota)")" "\$PATH"
echo "  rota run -N $count -- rota exec -- printenv ROTA_NODE"
echo "Ctrl-C stops the cluster, and the jobs that are running on it."
wait

#!/usr/bin/env bash
# A tour of rota: real jobs in a throw-away instance, then policies compared on a made-up workload.
# `./run demo` builds the programs and runs this with them on PATH.
set -euo pipefail

folder=$(mktemp -d)
export ROTA_HOME=$folder/instance

clean_up() {
    trap '' INT TERM HUP PIPE
    if [[ -d $ROTA_HOME/state ]]; then
        { rota cancel --all; rota wait --all; rota server stop; } >/dev/null 2>&1 || true
    fi
    rm -rf "$folder"
}
trap 'set +e; clean_up' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
trap 'exit 129' HUP
trap 'exit 141' PIPE

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
    bold=$'\e[1m' plain=$'\e[0m'
fi

tell() {
    printf '\n%s%s%s\n' "$bold" "$*" "$plain"
}

show() {
    echo "\$ $*"
    "$@"
}

mkdir "$ROTA_HOME"
cd "$folder"
cat >"$ROTA_HOME/rota.yaml" <<'END'
nodes:
  - {name: local, cpus: 4}
policy: easy
END

tell "One node with 4 cpus. The daemon starts by itself on first use."
show rota run -- echo hello from a real job

tell "A job takes 3 cpus for up to 30s. Then comes a wide one that needs all 4."
show rota submit --name first --cpus 3 --time 30s -- sleep 8
show rota submit --name wide --cpus 4 --time 30s -- sleep 1

tell "Two small jobs want the idle cpu. One could run for 10 minutes, and one for 5s."
show rota submit --name long --time 10m -- sleep 1
show rota submit --name short --time 5s -- sleep 3
rota wait --start 5

tell "The wide job is promised a start. The short one cannot delay it, so it goes ahead."
show rota ls

tell "The long one could delay it, so it waits. Any job will tell you why."
show rota why 4

tell "The first job ends well within its limit, so the wide one starts before it was promised."
show rota wait --all
show rota show 3

tell "The same engine replays workloads. Here are 5,000 made-up jobs under four policies."
echo "\$ rota generate --seed 1 --jobs 5000 --cpus 128 --load 0.8 > jobs.jsonl"
rota generate --seed 1 --jobs 5000 --cpus 128 --load 0.8 >jobs.jsonl
show rota compare jobs.jsonl --cpus 128 fcfs easy fairshare balanced

tell "To keep it: ./run install ~/.local, then rota help."

#!/usr/bin/env bash
# usage: run.sh PROGRAM SECONDS [TARGET...]
# What it learns and finds stays beside PROGRAM. Add an input that found a fault to its seeds.
set -euo pipefail
program=$(realpath "$1") seconds=$2
seeds=$(dirname "$(realpath "$0")")/seeds
shift 2
(($#)) || mapfile -t names < <(ls "$seeds")

fuzz() {
    local kept=$program.$1
    mkdir -p "$kept/corpus" "$kept/empty"
    cd "$kept/empty"
    ROTA_FUZZ_TARGET=$1 G_SLICE=always-malloc G_DEBUG=fatal-warnings "$program" \
        -max_total_time="$seconds" -max_len=4096 -timeout=20 -artifact_prefix="$kept/" \
        "$kept/corpus" "$seeds/$1" >"$kept/log" 2>&1 || { tail -n 50 "$kept/log" && return 1; }
    echo "$1: $(tail -n 1 "$kept/log")"
}

export -f fuzz
export program seconds seeds
# shellcheck disable=SC2016
printf '%s\n' "$@" "${names[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$1"' -

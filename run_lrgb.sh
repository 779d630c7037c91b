#!/usr/bin/env bash
# Runs the Long Range Graph Benchmark here or through SLURM. See --help and docs/clusters.md.
set -euo pipefail

# $PYTHON comes first, then an active environment, then the one that the README makes.
own="$(dirname -- "$(readlink -f -- "$0")")/.venv/bin/python"
if [[ -z ${PYTHON:-}${VIRTUAL_ENV:-} && -x $own ]]; then
    PYTHON=$own
fi
exec "${PYTHON:-python3}" -m graphgps_ext lrgb "$@"

#!/usr/bin/env bash
# Set up .venv and run the tests. Arguments go to pytest.
# With --hadoop first, run those on a Hadoop cluster instead, in one process so that they share it.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
. "$root/.ci/environment.sh"
enter_environment test
cd "$root"
[ "${1:-}" != --hadoop ] || exec pytest tests/hadoop "$@"
exec pytest --numprocesses auto --maxprocesses 4 "$@"

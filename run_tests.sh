#!/usr/bin/env bash
# Set up .venv and run the tests. Arguments go to pytest.
# With --hadoop first, run those on a Hadoop cluster instead, in one process so that they share it.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
. "$root/.ci/environment.sh"
enter_environment test
cd "$root"
# The tests start hundreds of commands, which should not each compile the source, even under PYTHONDONTWRITEBYTECODE.
python -m compileall -q -x build-files shardtag/*.py shardtag/*/
[ "${1:-}" != --hadoop ] || exec pytest tests/jobs/hadoop "$@"
exec pytest --numprocesses auto --maxprocesses 4 "$@"

#!/usr/bin/env bash
# Set up .venv and run the tests. Arguments go to pytest.
# With --hadoop or --spark first, run those on such a cluster instead, in one process so that they share it.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
. "$root/.ci/environment.sh"
if [ "${1:-}" = --spark ]; then enter_environment test,spark; else enter_environment test; fi
cd "$root"
# The tests start hundreds of commands, which should not each compile the source, even under PYTHONDONTWRITEBYTECODE.
python -m compileall -q -x build-files shardtag/*.py shardtag/*/
case ${1:-} in --hadoop | --spark) exec pytest "tests/jobs/${1#--}" "$@" ;; esac
exec pytest --numprocesses auto --maxprocesses 4 "$@"

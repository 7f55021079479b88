#!/usr/bin/env bash
# Set up .venv and run the tests. Arguments go to pytest.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
. "$root/.ci/environment.sh"
enter_environment test
cd "$root"
exec pytest --numprocesses auto --maxprocesses 4 "$@"

# Sourced by .ci/run: named steps that are timed, and a scratch directory that goes at the end.

scratch=$(mktemp -d)
touch "$scratch/times" "$scratch/failed"
trap finish EXIT

strictly() (
    set -e
    "$@" 2>&1
)

# Usage: check NAME COMMAND...   It runs in a subshell. After a failure the run goes on, to show all that is wrong.
check() {
    local name=$1 TIMEFORMAT="%0R s (CPU %0U + %0S s): $1"
    shift
    echo "=== $name"
    # Not `|| status=$?`, which would switch off -e inside the command too.
    set +e
    (time strictly "$@") 2>>"$scratch/times"
    status=$?
    set -e
    [ $status = 0 ] || echo "FAILED: $name" | tee -a "$scratch/failed"
}

# Run a check without which the later steps make no sense.
require() {
    check "$@"
    return $status
}

# Start a command, and keep its output for later.
in_background() {
    "$@" >"$(mktemp "$scratch/background-XXXXXX")" 2>&1 &
}

show_background() {
    wait
    find "$scratch" -maxdepth 1 -name 'background-*' -exec cat {} \; -delete
}

# Wait for those commands, and end the run if any step has failed so far.
join_background() {
    show_background
    [ ! -s "$scratch/failed" ]
}

finish() {
    show_background
    echo "=== $SECONDS s in all, with some steps side by side"
    cat "$scratch/times" "$scratch/failed"
    rm -rf "$scratch"
}

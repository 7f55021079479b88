# Runs one streaming job on the primary node: bash -c THIS_TEXT step LOG_URI ARGUMENT...
log_uri=$1
shift
log=$(mktemp)
trap 'cat "$log" >&2; rm "$log"' EXIT

# Cancelling a step only sends SIGTERM to this process. The job would run on in YARN.
cancel() {
    trap '' TERM
    # A job that is being submitted would outlive its client.
    for _ in {1..60}; do
        application=$(sed -n 's/.*Submitted application //p' "$log")
        [ -z "$application" ] && kill -0 $! && sleep 1 || break
    done
    [ -z "$application" ] || yarn application -kill "$application"
    kill $!
    exit 130
}
trap cancel TERM

HADOOP_ROOT_LOGGER=INFO,console hadoop-streaming "$@" >"$log" 2>&1 &
wait $! && exit
# EMR copies logs to S3 only every few minutes, and the driver wants the cause now.
tail -n 1000 "$log" | aws s3 cp - "$log_uri"
exit 1

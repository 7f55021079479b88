# Runs one streaming job on the primary node: bash -c THIS_TEXT step LOG_URI TAG ARGUMENT...
log_uri=$1 tag=$2
shift 2
log=$(mktemp)
trap 'cat "$log" >&2; rm "$log"' EXIT

# Cancelling a step only sends SIGTERM to this process. The job would run on in YARN.
cancel() {
    trap '' TERM
    # The client first, so that it submits nothing after we have looked.
    kill -KILL -- "-$client"
    for application in $(yarn application -list -appTags "$tag" -appStates NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING |
        grep -o '^ *application_[0-9_]*'); do
        yarn application -kill "$application"
    done
    exit 130
}
trap cancel TERM

streaming=(hadoop-streaming)
command -v hadoop-streaming >/dev/null || streaming=(hadoop jar /usr/lib/hadoop-mapreduce/hadoop-streaming.jar)
# EMR's HADOOP_OPTS sends the log to a file, whatever HADOOP_ROOT_LOGGER says. These options come after those.
export HADOOP_CLIENT_OPTS="${HADOOP_CLIENT_OPTS:-} -Dhadoop.root.logger=INFO,console"
# With a process group of its own, since the command may be a script around Java.
set -m
"${streaming[@]}" "$@" >"$log" 2>&1 </dev/null &
client=$!
set +m
wait "$client" && exit
# EMR copies logs to S3 only every few minutes, and the driver wants the cause now.
tail -n 1000 "$log" | aws s3 cp - "$log_uri"
exit 1

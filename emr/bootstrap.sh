#!/bin/bash
# Builds the driver's own source on a new node: bootstrap.sh SOURCE_URI PREFIX LOG_URI
set -u
source_uri=$1 prefix=$2 log_uri=$3
cd "$(mktemp -d)" || exit
umask 022 # tasks run as another user

(
    set -ex
    sudo dnf install --assumeyes --quiet gcc python3.11 python3.11-devel
    sudo install -d -o "$(id -u)" "$prefix"
    python3.11 -m venv "$prefix"
    aws s3 cp "$source_uri" source.tar.gz
    # By path, never by name: whatever an index holds under our name is not ours.
    "$prefix/bin/python" -m pip install --quiet --no-cache-dir './source.tar.gz[emr]'
) >log 2>&1
status=$?

cat log >&2
# EMR copies logs to S3 only every few minutes, and the driver wants the cause now.
[ $status = 0 ] || aws s3 cp log "$log_uri"
exit $status

#!/usr/bin/env bash
# Set up .venv and train on mrjob's local runner.
#
#   ./local_runner.sh                          on the People's Daily corpus, with test scores
#   ./local_runner.sh [TASK] FILE... [FLAGS]   on your files; TASK is segtag, and the model shardtag.model, by default
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
. "$root/.ci/environment.sh"
enter_environment
runner=(-r local -c "$root/mrjob.conf")

if [ $# -gt 0 ]; then
    task=segtag
    case $1 in segtag | seg | label | parse) task=$1 && shift ;; esac
    exec shardtag train "$task" -o shardtag.model "${runner[@]}" "$@"
fi

corpus=$root/.cache/pku199801
model=$root/pku199801.model
python "$root/examples/peoples_daily.py" "$corpus"
shardtag train segtag "$corpus/train.txt" --dev "$corpus/dev.txt" -o "$model" --resume "${runner[@]}"
echo "Scores on the test set:"
shardtag eval "$model" "$corpus/test.txt"
echo "今年春天，两位工程师在上海开发了一个新的分词系统。" | shardtag predict "$model"

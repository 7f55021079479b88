"""The commands on real Hadoop. A job takes many seconds, so several tests look at each run."""

import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from helpers import command, fail, kill_tree, listening_addresses, succeed, tagged_lines, write_lines

from shardtag.errors import ShardtagError
from shardtag.storage.files import Files
from shardtag.storage.hadoop_fs import HadoopFs
from shardtag.storage.scratch import scratch_lease, scratch_uri, sweep

AWKWARD = "语料 a,b"
SCRATCH = "hdfs:///user/*/tmp/mrjob/shardtag/shardtag-run-"
OWN_JVMS = ["--cmdenv", "OWN_JVM=1"]  # for the tasks' `hadoop fs`, which must then fit in their containers
LEARNING = ["--shards", 2, "--epochs", 2]

# Stands where the tasks' Python does. It notes each task's environment, and then does what a test says.
NODE_PYTHON = """#!/bin/sh
env > {folder}/$mapreduce_task_attempt_id.env
task() {{ {python} "$@"; }}
case "$mapreduce_job_name $mapreduce_task_attempt_id" in
{mishaps}
*) task "$@" ;;
esac
"""


def on(hadoop, folder, mishaps=""):
    """The flags for the cluster. More of mrjob's may follow them."""
    script = folder / "python"
    script.write_text(NODE_PYTHON.format(folder=folder, python=shlex.quote(sys.executable), mishaps=mishaps))
    script.chmod(0o755)
    return ["-r", "hadoop", "-c", hadoop.conf, "--", "--task-python-bin", script]


def saved_in(folder):
    """With a local work directory, which spares the JVMs of a lease."""
    return ["-o", folder / "m", "--work-dir", folder / "work"]


def environments(folder):
    return {path.stem: dict(re.findall(r"(?m)^(\w+)=(.*)", path.read_text())) for path in folder.glob("*.env")}


def start(*arguments, **variables):
    options = {"stderr": subprocess.PIPE, "encoding": "utf-8", "env": os.environ | variables}
    return subprocess.Popen(command(*arguments), start_new_session=True, **options)


def wait_while_running(process, condition):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)


def kill_once_staged(hadoop, folder, *arguments):
    """The command gets kill -9 as it is about to submit its job, which saves running one."""
    script = folder / "hadoop"
    script.write_text(f'#!/bin/sh\n[ $1 = jar ] && touch {folder}/staged && sleep 600\nexec {hadoop.hadoop} "$@"\n')
    script.chmod(0o755)
    with start(*arguments, "--", "--hadoop-bin", script) as driver:
        wait_while_running(driver, (folder / "staged").exists)
        driver.kill()


def finish_without_the_masters_node(hadoop, driver):
    (master,) = hadoop.root.glob(f"logs/node*/{hadoop.applications()[-1]['id']}/container_*_000001")
    node = master.parents[1].name
    kill_tree(hadoop.daemons[node].pid)
    log = driver.communicate()[1]
    hadoop.start_daemons(node)
    assert driver.returncode == 0, log


def ending(hadoop):
    """How the latest application ends."""
    for _ in range(600):
        if (status := hadoop.applications()[-1]["finalStatus"]) != "UNDEFINED":
            break
        time.sleep(0.2)
    return status


def as_conllu(lines):
    for line in lines:
        for number, item in enumerate(line.split(), 1):
            word, _, tag = item.rpartition("/")
            yield f"{number}\t{word}\t_\t{tag}\t{tag}\t_\t_\t_\t_\t_"
        yield ""


@pytest.fixture(scope="module")
def fs(hadoop):
    return HadoopFs([str(hadoop.hadoop)])


@pytest.fixture(scope="module")
def files(fs, tmp_path_factory):
    """A folder, and the URI of its copy. The CoNLL-U file spans several of a reader's blocks."""
    folder = tmp_path_factory.mktemp("files") / AWKWARD
    (folder / "gold").mkdir(parents=True)
    write_lines(folder / "gold" / "一 [1].conllu", as_conllu(tagged_lines(2500)))
    (folder / "gold" / "二.txt.gz").write_bytes(gzip.compress("\n".join(tagged_lines(200, seed=1)).encode()))
    (folder / "gold" / "_SUCCESS").write_text("no corpus")
    for seed, count in enumerate([20_000, 30]):
        write_lines(folder / f"raw {seed}.txt", (re.sub(r"/\w ?", "", line) for line in tagged_lines(count, seed)))
    write_lines(folder / "bad.txt", [*tagged_lines(6), "我/r 看"])
    fs.upload(str(folder), uri := f"hdfs:///{AWKWARD}")
    return SimpleNamespace(local=folder, remote=uri)


@pytest.fixture(scope="module")
def training(hadoop, fs, files, tmp_path_factory):
    """A driver is killed in its second epoch. Another resumes from a local copy of the corpus, and loses two tasks."""
    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    work, earlier = f"{files.remote}/work [1]", len(hadoop.applications())
    flags = [*LEARNING, "--reducers", 2, "--work-dir", work, "--queue", "research"]

    hang = f'*"epoch 2 "*) touch {first}/hanging; sleep 600 ;;'
    mine = ["-D", "mapreduce.map.memory.mb=1111", "--cmdenv", "NOTE=mine"]
    mine += ["-D", "mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.DeflateCodec"]
    driver = start(
        "train", "segtag", f"{files.remote}/gold", "-o", first / "m", *flags, *on(hadoop, first, hang), *mine
    )
    try:
        wait_while_running(driver, (first / "hanging").exists)
        wait_while_running(driver, lambda: fs.expand(f"{files.remote}/work*/shardtag-checkpoint-1"))
        modes = hadoop.fs("-stat", "%a", *(f"{files.remote}/work*{name}" for name in ("", "/*-scratch-*", "/*point-1")))
        block_modes = hadoop.fs("-stat", "%a", f"{files.remote}/work*/shardtag-blocks-*")
        addresses = listening_addresses(hadoop.pids())
        rival = fail("train", "segtag", files.local / "gold", "-o", first / "m", *flags, *on(hadoop, second))
    finally:
        driver.kill()
    log, orphan = driver.communicate()[1], ending(hadoop)
    applications = hadoop.applications()[earlier:]

    # Half of the mapper's output has reached its JVM when that is killed.
    die = '*_m_000001_0) task "$@" > all; head -n $(($(wc -l < all) / 2)) all; kill -9 $PPID ;;'
    die += '\n*_r_000001_0) task "$@" > all; kill -9 $PPID ;;'  # and a reducer has stored its blocks
    model = second / "模型 $HOME"
    resumed = succeed(
        "train", "segtag", files.local / "gold", "-o", model, "--resume", *flags, *on(hadoop, second, die)
    )
    return SimpleNamespace(**locals())


def test_training_gives_the_local_bytes_despite_a_killed_driver_mapper_and_reducer(training, files, tmp_path):
    succeed("train", "segtag", files.local / "gold", "-o", tmp_path / "m", *LEARNING, "--reducers", 2)
    assert training.model.read_bytes() == (tmp_path / "m").read_bytes()
    assert "resuming after 1 epochs" in training.resumed.stderr
    attempts = sorted(name.split("_", 3)[3] for name in environments(training.second))
    assert attempts == ["m_000000_0", "m_000001_0", "m_000001_1", "r_000000_0", "r_000001_0", "r_000001_1"]


def test_a_killed_driver_leaves_no_job_and_after_resuming_no_scratch(training, fs):
    assert training.orphan == "KILLED"
    *blocks, checkpoint = sorted(file.uri.removeprefix(training.work) for file in fs.expand(training.work))
    assert checkpoint == "/shardtag-checkpoint-2"
    assert [name[:17] for name in blocks] == ["/shardtag-blocks-"] * 4  # each reducer's lexicon and weights


def test_the_work_directory_its_scratch_and_its_checkpoint_are_private(training):
    assert training.modes.split() == [b"700", b"700", b"600"]
    assert set(training.block_modes.split()) == {b"600"}


def test_a_second_training_is_refused_and_a_dead_one_is_taken_over(training):
    assert "another run is using the work directory" in training.rival
    assert "taking over" in training.resumed.stderr


def test_a_job_outlives_a_node_and_leaves_its_parts_in_place(hadoop, fs, files, model, tmp_path):
    """The node dies in the reduce phase, with the application master and whatever else it holds.

    As on any cluster without Kerberos, the job's user is not the account under which its tasks run.
    """
    hadoop.fs("-mkdir", "-p", "/ann", "/parts")
    hadoop.fs("-chown", "ann", "/ann", "/parts")
    anns = ["--hadoop-tmp-dir", "hdfs:///ann", "-D", "yarn.app.mapreduce.am.staging-dir=/ann/staging"]
    out = f"hdfs://127.0.0.1:{hadoop.ports['hdfs']}/parts/"
    hang = f"*_r_000001_0) touch {tmp_path}/hanging; sleep 600 ;;"
    predict = ["predict", model, f"{files.remote}/raw *.txt", "-o", out, "--reducers", 2]
    driver = start(*predict, *on(hadoop, tmp_path, hang), *anns, HADOOP_USER_NAME="ann")
    wait_while_running(driver, (tmp_path / "hanging").exists)
    assert "another run is using the output directory" in fail(*predict, *on(hadoop, tmp_path))
    finish_without_the_masters_node(hadoop, driver)
    written = hadoop.fs("-stat", "%u %a %n", "/parts/*").decode().splitlines()
    assert written == [f"ann 644 {name}" for name in ("_SUCCESS", "part-0000000-00000", "part-0000001-00000")]
    assert hadoop.fs("-cat", "/parts/part-*").decode() == succeed("predict", model, files.local / "raw *.txt").stdout
    tasks = environments(tmp_path)
    assert any(name.endswith("_r_000001_1000") for name in tasks)
    # Under Kerberos, this gets the tasks a token for a file system that is neither the job's input nor its output.
    assert all(
        task["mapreduce_job_hdfs_servers"].endswith("," + out.removesuffix("/parts/")) for task in tasks.values()
    )


def test_real_weights_stay_on_the_cluster_outlive_a_node_and_pass_its_memory_checks(hadoop, fs, data, tmp_path):
    training = ["train", "segtag", data / "pku199801/train.txt", "--preset", "paper", "--mixing", "momentum"]
    training += ["--shards", 2, "--batch", 4, "--epochs", 2, "-o"]
    hang = f'*"epoch 2 "*_r_000000_0) touch {tmp_path}/hanging; sleep 600 ;;'
    cluster = [*on(hadoop, tmp_path, hang), *OWN_JVMS, "-D", "mapreduce.map.cpu.vcores=2"]
    driver = start(*training, tmp_path / "there", *cluster)
    wait_while_running(driver, (tmp_path / "hanging").exists)
    finish_without_the_masters_node(hadoop, driver)
    succeed(*training, tmp_path / "here")
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()
    assert fs.expand("hdfs:///user/*/tmp/mrjob/shardtag/work") == []
    tasks = environments(tmp_path)
    assert all(name.endswith(("_0", "_1000")) for name in tasks)  # only the new master has run any again
    shipped = [size for task in tasks.values() for size in task["mapreduce_job_cache_files_filesizes"].split(",")]
    assert max(map(int, shipped)) < 1 << 20


def test_the_queue_and_the_users_settings_reach_every_job(training):
    assert {application["queue"] for application in training.applications} == {"root.research"}
    tasks = environments(training.first).values()
    assert len({task["mapreduce_job_id"] for task in tasks}) == 5
    settings = ("mapreduce_map_memory_mb", "NOTE", "mapreduce_map_speculative")
    assert {tuple(task[name] for name in settings) for task in tasks} == {("1111", "mine", "false")}


def test_jobs_are_named_and_can_be_tracked(training):
    steps = ["survey", "prepare", "lexicon", "tagger epoch 1", "tagger epoch 2"]
    run = training.applications[0]["name"].split()[2]
    for application, step in zip(training.applications, steps, strict=True):
        assert application["name"] == f"shardtag m {run} {step}"
        assert re.search(rf"{application['name']}: http://\S+/{application['id']}/", training.log)


def test_the_cluster_listens_on_loopback_alone_while_a_job_runs(training):
    assert training.addresses == {"127.0.0.1"}


def test_predict_sends_a_teacher_and_gives_the_local_bytes(hadoop, fs, files, model, tmp_path):
    code = ["def teach(texts):", "    print('no result')", "    return [{'entities': [[0, 1, 'X']]} for _ in texts]"]
    write_lines(tmp_path / "first.py", code)
    teach = ["predict", "python:first:teach"]
    out, flags = f"{files.remote}/新 folder/out [1]", ["--reducers", 2, "--output", "jsonl"]
    cluster = ["-r", "hadoop", "-c", hadoop.conf, "--work-dir", tmp_path / f"{AWKWARD} #1 %20"]
    kill_once_staged(hadoop, tmp_path, "predict", model, files.local / "raw 1.txt", *cluster)
    assert hadoop.fs("-stat", "%a", f"{SCRATCH}{'?' * 8}") == b"700\n"
    assert any(file.uri.endswith("-input/input") for file in fs.expand(f"{SCRATCH}*"))
    succeed(*teach, f"{files.remote}/raw *.txt", "--out", out, *flags, *cluster, env={"LC_ALL": "C"}, cwd=tmp_path)
    with fs.open(out) as stream:
        predicted = stream.read().decode()
    assert predicted == succeed(*teach, files.local / "raw *.txt", *flags, cwd=tmp_path).stdout
    assert predicted.count("\n") == 20_030
    assert fs.expand(f"{SCRATCH}*") == []


def test_eval_gives_the_local_bytes(hadoop, files, model, dev, tmp_path):
    flags = [dev, "--json", "--reducers", 2]
    cluster = [*on(hadoop, tmp_path), *OWN_JVMS, "--setup", f"touch {tmp_path}/set-up"]
    scores = succeed("eval", model, f"{files.remote}/gold/一 [1].conllu", *flags, *cluster).stdout
    assert scores == succeed("eval", model, files.local / "gold/一 [1].conllu", *flags).stdout
    assert json.loads(scores)["joint_f1"] > 50
    assert (tmp_path / "set-up").exists()


def test_ctrl_c_kills_the_application(hadoop, fs, corpus, tmp_path):
    hang = f"*) touch {tmp_path}/hanging; sleep 600 ;;"
    # A site's own logging, in which the client never names its application.
    (quiet := tmp_path / "log4j.properties").write_text("log4j.rootLogger=OFF")
    logging = {"HADOOP_OPTS": f"-Dlog4j.configuration={quiet.as_uri()}"}
    driver = start("train", "segtag", corpus, *saved_in(tmp_path), *on(hadoop, tmp_path, hang), **logging)
    try:
        wait_while_running(driver, (tmp_path / "hanging").exists)
    finally:
        os.killpg(driver.pid, signal.SIGINT)
    assert "stopped by SIGINT; add --resume" in driver.communicate()[1]
    assert driver.returncode == 130
    assert hadoop.applications()[-1]["finalStatus"] == "KILLED"
    assert fs.expand(f"{SCRATCH}*") == []


def test_a_bad_line_gets_the_local_message_without_retries(hadoop, files, tmp_path):
    local = fail("train", "segtag", files.local / "bad.txt", "-o", tmp_path / "m")
    remote = fail("train", "segtag", f"{files.remote}/bad.txt", *saved_in(tmp_path), *on(hadoop, tmp_path))
    assert "bad.txt:7: " in local
    assert remote.splitlines()[1:] == local.replace(str(files.local), files.remote).splitlines()
    assert len(environments(tmp_path)) == 2


def test_a_container_killed_for_its_memory_is_a_clear_and_resumable_failure(hadoop, corpus, tmp_path):
    training = ["train", "segtag", corpus, "--shards", 1, "--epochs", 2, "-o"]
    succeed(
        "train", "segtag", corpus, "--shards", 1, "--epochs", 1, "-o", tmp_path / "m", "--work-dir", tmp_path / "m.work"
    )
    grow = f"""*) {shlex.quote(sys.executable)} -c 'import time; held = b"x" * (1000 << 20); time.sleep(60)' ;;"""
    limits = ["-D", "mapreduce.map.memory.mb=1024", "-D", "mapreduce.map.maxattempts=2"]
    elsewhere = {"HADOOP_OPTS": "-Dhadoop.root.logger=INFO,nowhere"}
    message = fail(*training, tmp_path / "m", "--resume", *on(hadoop, tmp_path, grow), *limits, env=elsewhere)
    assert re.search(r"epoch 2' failed\. .* physical memory: raise mapreduce\.map\.memory\.mb .* --resume", message)
    assert "beyond the 'PHYSICAL' memory limit" in message
    assert len(message.splitlines()) < 12

    assert "resuming after 1 epochs" in succeed(*training, tmp_path / "m", "--resume").stderr
    succeed(*training, tmp_path / "whole")
    assert (tmp_path / "m").read_bytes() == (tmp_path / "whole").read_bytes()


def test_a_stock_jvm_would_pass_the_limit_on_virtual_memory(hadoop, files, model, tmp_path):
    stock = ["-D", "mapreduce.map.java.opts=-Xmx820m", "-D", "mapreduce.map.memory.mb=1024"]
    cluster = [*on(hadoop, tmp_path, "*) sleep 60 ;;"), *stock, "-D", "mapreduce.map.maxattempts=2"]
    message = fail("eval", model, f"{files.remote}/bad.txt", *cluster)
    assert "for its virtual memory" in message
    assert "beyond the 'VIRTUAL' memory limit" in message


def test_an_unknown_queue_is_named(hadoop, model, tmp_path):
    message = fail("predict", model, "--queue", "absent", *on(hadoop, tmp_path), stdin="我看书\n")
    assert "unknown queue: absent" in message
    assert len(message.splitlines()) < 4


def test_one_machine_can_save_to_hdfs_and_leaves_only_the_model(hadoop, corpus, train):
    succeed("train", "segtag", corpus, "-o", "hdfs:///saved/m", "--epochs", 1, env={"HADOOP_HOME": str(hadoop.root)})
    assert hadoop.fs("-ls", "-C", "/saved") == b"/saved/m\n"
    assert hadoop.fs("-cat", "/saved/m") == train("segtag", corpus, epochs=1).read_bytes()


def test_the_head_of_a_large_file_can_be_read_alone(fs, tmp_path, monkeypatch):
    (tmp_path / "large").write_bytes(b"head" * 100_000)
    fs.upload(str(tmp_path / "large"), uri := "hdfs:///large")
    monkeypatch.setenv("OWN_JVM", "1")
    assert Files(hadoop=fs).read(uri, 4) == b"head"


def test_a_file_that_is_replaced_keeps_its_mode(hadoop, fs, tmp_path):
    fs.upload(str(write_lines(tmp_path / "old", ["old"])), uri := "hdfs:///kept")
    hadoop.fs("-chmod", "640", uri)
    fs.upload(str(write_lines(tmp_path / "new", ["newer"])), uri)
    assert hadoop.fs("-stat", "%a %b", uri) == b"640 6\n"


def test_scratch_may_be_on_a_shared_disk_and_is_swept_there(fs, tmp_path):
    files, parent = Files(hadoop=fs), (tmp_path / "new").as_uri()
    lease = scratch_lease(files, scratch_uri(parent, "a"))
    lease.start()
    for run in "ab":
        os.mkdir(scratch_uri(tmp_path / "new", run))
    sweep(files, parent)
    lease.release()
    assert os.listdir(tmp_path / "new") == ["shardtag-run-a"]


def test_a_scheme_that_hadoop_lacks_is_named(fs):
    with pytest.raises(ShardtagError, match='No FileSystem for scheme "dbfs"'):
        Files(hadoop=fs).expand("dbfs:/corpus")


def test_a_missing_file_is_named(fs, hadoop, model):
    assert "hdfs:///absent*: no such file" in fail("eval", model, "hdfs:///absent*", "-r", "hadoop", "-c", hadoop.conf)
    with pytest.raises(ShardtagError, match=r"absent.*No such file"), fs.open("hdfs:///absent") as stream:
        stream.read()


def test_classes_are_the_local_bytes(hadoop, tmp_path):
    text = write_lines(tmp_path / "text", tagged_lines(400))
    cluster = ["--work-dir", tmp_path / "work", "--reducers", 1, *on(hadoop, tmp_path)]
    succeed("classes", text, "-o", tmp_path / "there", *cluster)
    succeed("classes", text, "-o", tmp_path / "here")
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()

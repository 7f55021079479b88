"""Stand-ins for commands of an EMR node: node_commands.py aws|hadoop-streaming|yarn ARGUMENT...

hadoop-streaming really runs the mapper and reducer commands, on files from moto's S3.
"""

import gzip
import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from html import unescape
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

APPLICATION = "application_1_0001"


def request(method, path, body=None):
    connection = HTTPConnection(os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"))
    credential = "AWS4-HMAC-SHA256 Credential=node/20200101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0"
    connection.request(method, path, body, {"Authorization": credential, "Content-Type": "application/octet-stream"})
    response = connection.getresponse()
    assert response.status == 200, (method, path, response.status)
    return response.read()


def get(uri):
    return request("GET", quote(uri.removeprefix("s3:/")))


def put(uri, content):
    request("PUT", quote(uri.removeprefix("s3:/")), content)


def files_in(uri):
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    listing = request("GET", f"/{bucket}?list-type=2&prefix={quote(key)}").decode()
    keys = map(unescape, re.findall("<Key>(.*?)</Key>", listing))
    return [f"s3://{bucket}/{name}" for name in keys if name == key or re.match(r"/[^_.]", name[len(key) :])]


def aws(service, action, source, target):
    assert (service, action) == ("s3", "cp")
    if source.startswith("s3://"):
        Path(target).write_bytes(get(source))
    else:
        put(target, sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes())


def splits(options):
    for uri in options["-input"]:
        assert files_in(uri), f"Input path does not exist: {uri}"
        for file in files_in(uri):
            content = gzip.decompress(get(file)) if file.endswith(".gz") else get(file)
            yield from content.splitlines(keepends=True) if "NLine" in str(options["-inputformat"]) else [content]


def partition(line, reducers):
    """Hadoop's HashPartitioner, on a Text key."""
    value = 1
    for byte in line.partition(b"\t")[0]:
        value = 31 * value + byte
    return (value & 0x7FFFFFFF) % reducers


def log(message):
    """As Hadoop's scripts and Java choose the logger: the last one named wins, and HADOOP_ROOT_LOGGER is a default."""
    options = " ".join(os.environ.get(name, "") for name in ("HADOOP_OPTS", "HADOOP_CLIENT_OPTS"))
    loggers = [os.environ.get("HADOOP_ROOT_LOGGER", "INFO,console"), *re.findall(r"root\.logger=(\S+)", options)]
    if "console" in loggers[-1]:
        print(message, file=sys.stderr, flush=True)


def yarn(command, action, *arguments):
    """Beside ours, another user's application is running."""
    node = Path(os.environ["NODE"])
    if action == "-kill":
        with open(node / "killed", "a") as killed:
            print(*arguments, file=killed)
        return
    wanted = dict(zip(arguments[::2], arguments[1::2], strict=True)).get("-appTags")
    print("Total number of applications (application-types: [], states: [RUNNING] and tags: []):2\n  Application-Id")
    for application, tags in {APPLICATION: (node / "tags").read_text(), "application_1_0002": "theirs"}.items():
        if wanted in (None, *tags.split(",")):
            print(f"{application}\t application_9_9 in a name\t MAPREDUCE\t http://primary/proxy/{application}")


def hadoop_streaming(*arguments):
    options = defaultdict(list)
    for flag, value in zip(arguments[::2], arguments[1::2], strict=True):
        options[flag].append(value)
    jobconf = dict(setting.split("=", 1) for setting in options["-D"])
    node = Path(os.environ["NODE"])
    (node / "tags").write_text(jobconf.get("mapreduce.job.tags", "").lower())
    log(f"INFO impl.YarnClientImpl: Submitted application {APPLICATION}")
    if (node / "failure").exists():
        log((node / "failure").read_text())
        sys.exit("Streaming Command Failed!")
    if (node / "hang").exists():
        (node / "hanging").write_text(str(os.getpid()))
        time.sleep(600)

    environment = {**os.environ, **{name.replace(".", "_"): value for name, value in jobconf.items()}}
    environment.update(setting.split("=", 1) for setting in options["-cmdenv"])
    (output,), reducers = options["-output"], int(jobconf["mapreduce.job.reduces"])
    assert not files_in(output), f"Output directory {output} already exists"

    environment["LOCAL_DIRS"] = tempfile.mkdtemp(dir=node)
    os.chdir(tempfile.mkdtemp(dir=node))
    for flag in ("-files", "-archives"):
        for uri, name in (entry.split("#") for entries in options[flag] for entry in entries.split(",")):
            if flag == "-files":
                Path(name).write_bytes(get(uri))
            else:
                os.mkdir(name)
                subprocess.run(["tar", "xzf", "-", "-C", name], input=get(uri), check=True)

    numbers = itertools.count()

    def task(flag, content):
        """Attempts are numbered as after a restart of the application master."""
        name = f"1_0001_{flag[1]}_{next(numbers):06d}"
        for attempt in range(1000, 1004):
            ids = {"mapreduce_task_id": f"task_{name}", "mapreduce_task_attempt_id": f"attempt_{name}_{attempt}"}
            command = shlex.split(options[flag][0])
            result = subprocess.run(command, input=content, stdout=subprocess.PIPE, env=environment | ids)
            if not result.returncode:
                return result.stdout
        log(f"Job job_1_0001 failed with state FAILED due to: Task failed task_{name}")
        sys.exit("Streaming Command Failed!")

    lines = [line for split in splits(options) for line in task("-mapper", split).splitlines(keepends=True)]
    lines.sort(key=lambda line: line.partition(b"\t")[0])
    for number in range(reducers):
        content = task("-reducer", b"".join(line for line in lines if partition(line, reducers) == number))
        if jobconf["mapreduce.output.fileoutputformat.compress"] == "true":
            put(f"{output}/part-{number:05d}.gz", gzip.compress(content))
        else:
            put(f"{output}/part-{number:05d}", content)
    put(f"{output}/_SUCCESS", b"")


if __name__ == "__main__":
    {"aws": aws, "hadoop-streaming": hadoop_streaming, "yarn": yarn}[sys.argv[1]](*sys.argv[2:])

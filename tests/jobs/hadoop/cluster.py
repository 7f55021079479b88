"""Real Apache Hadoop on this machine, on loopback only: python tests/jobs/hadoop/cluster.py start|stop DIRECTORY

It needs Linux, Java 17, Maven and a C compiler. The jars are fetched once, into ~/.cache/shardtag.
DIRECTORY gets the data, the logs, bin/hadoop, and an mrjob.conf whose tasks run in this Python.
"""

import fcntl
import getpass
import hashlib
import json
import os
import random
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from xml.sax.saxutils import escape

HERE = Path(__file__).resolve().parent
HOST = "127.0.0.1"
MARK = "SHARDTAG_TEST_CLUSTER"  # in the environment of every process of a cluster, containers too

NODES = ("node1", "node2")
DAEMONS = {
    "namenode": "org.apache.hadoop.hdfs.server.namenode.NameNode",
    "resourcemanager": "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
    "datanode": "org.apache.hadoop.hdfs.server.datanode.DataNode",
    **dict.fromkeys(NODES, "org.apache.hadoop.yarn.server.nodemanager.NodeManager"),
}

# Containers start this too, as $JAVA_HOME/bin/java. The flags trade peak speed for a quick start.
# The code cache and malloc's arenas take as much address space as under a stock JVM and Hadoop's own scripts.
JAVA = """#!/bin/sh
classes=-XX:SharedArchiveFile={archive}
[ -f {archive} ] || classes=-XX:DumpLoadedClassList={root}/logs/$$.classes
export CLASSPATH={jars}:{root}/conf:$CLASSPATH LD_PRELOAD={root}/loopback.so LC_ALL=C.UTF-8 {mark}={root}
export MALLOC_ARENA_MAX=4
exec {java} "$classes" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xlog:disable \\
    -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0 -XX:-BytecodeVerificationRemote \\
    -XX:CompileThresholdScaling=5 -XX:ReservedCodeCacheSize=240m -Dhadoop.root.logger=INFO,console \\
    -Djava.net.preferIPv4Stack=true -Dhadoop.home.dir={root} --add-opens=java.base/java.lang=ALL-UNNAMED "$@"
"""

HADOOP = """#!/bin/sh
case $1 in
    fs) main=org.apache.hadoop.fs.FsShell ;;
    jar) main=org.apache.hadoop.util.RunJar ;;
    version) main=org.apache.hadoop.util.VersionInfo ;;
    *) main=$1 ;;
esac
shift
exec {root}/bin/java $HADOOP_OPTS $HADOOP_CLIENT_OPTS "$main" "$@"
"""

# Hands `hadoop fs` to ResidentShell.java. A test that depends on the command's own JVM sets OWN_JVM.
RESIDENT_HADOOP = r"""#!/bin/bash
[[ $1 = fs && ! $OWN_JVM ]] || exec {root}/bin/own-jvm "$@"
shift
exec </dev/tcp/{host}/{port} || exit
printf '%s\0' "${{HADOOP_USER_NAME:-{user}}}" $# "$@" >&0
IFS= read -rd '' status && IFS= read -rd '' errors && cat || exit
printf %s "$errors" >&2
exit "$status"
"""

LOG4J = """log4j.rootLogger=${hadoop.root.logger}
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
"""


def missing_tools():
    """Why the cluster cannot start here, or None."""
    if sys.platform != "linux":
        return "the test cluster needs Linux"
    tools = {"java": "Java", "mvn": "Maven", "cc": "a C compiler"}
    missing = [name for command, name in tools.items() if not shutil.which(command)]
    return f"the test cluster needs {' and '.join(missing)}" if missing else None


class Cluster:
    def __init__(self, directory):
        self.root = Path(directory).resolve()
        self.hadoop = self.root / "bin" / "hadoop"
        self.conf = self.root / "mrjob.conf"
        self.daemons = {}

    def start(self):
        if not re.fullmatch(r"[\w./-]+", str(self.root)):
            raise RuntimeError(f"Hadoop's scripts cannot run under {self.root}: choose a plainer name")
        if self.root.exists() and any(self.root.iterdir()):
            raise RuntimeError(f"{self.root} is not empty")
        self._lay_out()
        try:
            _run(self.hadoop, DAEMONS["namenode"], "-format")
            self.start_daemons(*DAEMONS)
            if not self._archive.exists():
                self._archive_classes()
        except BaseException:
            self.stop()
            raise

    def start_daemons(self, *names):
        self.daemons.update({name: self._spawn(name, DAEMONS[name]) for name in names})
        self._wait_until_ready(self.daemons)

    def keep_shell_resident(self):
        """Serve `hadoop fs` from one JVM, which takes local paths only if they are absolute."""
        port = self.ports["shell"]
        shell = self._spawn("shell", HERE / "ResidentShell.java", str(port))
        while not _is_served(port):
            if shell.poll() is not None:
                raise RuntimeError(f"the shell stopped: see {self.root}/logs/shell.log")
            time.sleep(0.1)
        self.hadoop.rename(self.root / "bin/own-jvm")
        self.hadoop.write_text(RESIDENT_HADOOP.format(root=self.root, host=HOST, port=port, user=getpass.getuser()))
        self.hadoop.chmod(0o755)

    def stop(self):
        # Containers have sessions of their own, and outlive the node manager.
        while pids := self.pids():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.1)

    def pids(self):
        """The processes that this cluster's bin/java started, and their children."""
        mark, pids = f"{MARK}={self.root}".encode(), []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if mark in (path / "environ").read_bytes().split(b"\0"):
                    pids.append(int(path.name))
        return pids

    def fs(self, *arguments):
        """Run `hadoop fs`, and return its output."""
        return _run(self.hadoop, "fs", *arguments)

    def applications(self):
        """YARN's reports, oldest first."""
        found = self._get("yarn", "ws/v1/cluster/apps")["apps"] or {}
        return sorted(found.get("app", []), key=lambda application: application["id"])

    @cached_property
    def ports(self):
        return json.loads((self.root / "ports.json").read_text())

    def _get(self, server, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{HOST}:{self.ports[server]}/{path}", timeout=60) as response:
            return json.load(response)

    @cached_property
    def _cache(self):
        version = hashlib.sha256((HERE / "pom.xml").read_bytes()).hexdigest()[:12]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shardtag" / f"hadoop-{version}"
        cache.mkdir(parents=True, exist_ok=True)
        with open(cache / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (cache / "jars").exists():
                goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={cache}/new"]
                _run("mvn", "--batch-mode", "--quiet", "--file", HERE / "pom.xml", *goal)
                (cache / "new").rename(cache / "jars")
        return cache

    @cached_property
    def _archive(self):
        return self._cache / f"classes-{hashlib.sha256(_run('java', '--version')).hexdigest()[:12]}.jsa"

    @property
    def _streaming_jar(self):
        return next(self._cache.glob("jars/hadoop-streaming-*.jar"))

    def _lay_out(self):
        # HDFS wants folders for its web pages, which its jar lacks. Its JMX page needs none of them.
        for folder in ("bin", "logs", *(f"conf/webapps/{name}" for name in ("hdfs", "datanode"))):
            (self.root / folder).mkdir(parents=True)
        _run("cc", "-shared", "-fPIC", "-o", self.root / "loopback.so", HERE / "loopback.c")
        (self.root / "ports.json").write_text(json.dumps(_free_ports()))
        paths = {"root": self.root, "jars": self._cache / "jars/*", "archive": self._archive}
        words = {name: shlex.quote(str(path)) for name, path in {**paths, "java": shutil.which("java")}.items()}
        for name, script in {"java": JAVA, "hadoop": HADOOP}.items():
            (self.root / "bin" / name).write_text(script.format(mark=MARK, **words))
            (self.root / "bin" / name).chmod(0o755)
        (self.root / "conf/log4j.properties").write_text(LOG4J)
        for name, settings in _settings(self.root, self.ports).items():
            rows = (
                f"<property><name>{k}</name><value>{escape(str(v))}</value></property>" for k, v in settings.items()
            )
            (self.root / f"conf/{name}.xml").write_text("\n".join(["<configuration>", *rows, "</configuration>\n"]))
        options = {
            "hadoop_bin": [self.hadoop],
            "hadoop_streaming_jar": self._streaming_jar,
            "python_bin": [sys.executable],
            "cmdenv": {name: os.environ[name] for name in ["PYTHONPATH"] if name in os.environ},
        }
        self.conf.write_text(json.dumps({"runners": {"hadoop": options}}, indent=2, default=str) + "\n")

    def _spawn(self, name, *arguments):
        with open(self.root / f"logs/{name}.log", "w") as log:
            return subprocess.Popen(
                [self.root / "bin/java", "-Xmx512m", f"-Ddaemon={name}", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.root,
                env={**os.environ, "JAVA_HOME": str(self.root)},
                start_new_session=True,
            )

    def _wait_until_ready(self, daemons):
        for _ in range(600):
            for name, process in daemons.items():
                if process.poll() is not None:
                    raise RuntimeError(f"the {name} stopped: see {self.root}/logs/{name}.log")
            with suppress(OSError, LookupError, ValueError):
                hdfs = self._get("namenode", "jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState")["beans"][0]
                yarn = self._get("yarn", "ws/v1/cluster/metrics")["clusterMetrics"]
                if hdfs["CapacityTotal"] and yarn["activeNodes"] == len(NODES):
                    return
            time.sleep(0.3)
        raise RuntimeError(f"the cluster did not come up: see {self.root}/logs")

    def _archive_classes(self):
        """Run one job, and keep the classes that it loaded ready parsed. Every later JVM starts twice as fast."""
        self.fs("-put", HERE / "pom.xml", "/first")
        job = ["-input", "/first", "-output", "/first.out", "-mapper", "cat", "-reducer", "cat"]
        # Hadoop's own defaults pass its own limit on virtual memory.
        room = [word for kind in ("map", "reduce") for word in ("-D", f"mapreduce.{kind}.memory.mb=2048")]
        room += [word for kind in ("map", "reduce") for word in ("-D", f"mapreduce.{kind}.java.opts=-Xmx400m")]
        _run(self.hadoop, "jar", self._streaming_jar, *room, *job)
        self.fs("-rm", "-r", "/first", "/first.out")
        lines = (line for path in self.root.glob("logs/*.classes") for line in path.read_text().split("\n")[:-1])
        classes, new = self.root / "logs/classes", self._archive.with_suffix(f".{os.getpid()}")
        classes.write_text("".join(dict.fromkeys(line.partition(" id: ")[0] + "\n" for line in lines)))
        dump = ["-Xshare:dump", f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={new}"]
        _run("java", *dump, "-cp", self._cache / "jars/*")
        new.rename(self._archive)


def _run(*command):
    result = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode:
        output = (result.stdout + result.stderr).decode(errors="replace")
        raise RuntimeError(f"{shlex.join(result.args)} failed:\n{output[-3000:]}")
    return result.stdout


def _free_ports():
    """From below the range that the kernel hands out, where a daemon that asks for any port could take one first."""
    names = ["hdfs", "namenode", "yarn", "submission", "scheduler", "tracker", "shell"]
    candidates = random.sample(range(20_000, 32_000), 100)
    return dict(zip(names, filter(_is_free, candidates), strict=False))


def _is_free(port):
    with suppress(OSError), socket.create_server((HOST, port)):
        return True
    return False


def _is_served(port):
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False


def _settings(root, ports):
    address, anywhere = {name: f"{HOST}:{port}" for name, port in ports.items()}, f"{HOST}:0"
    return {
        "core-site": {
            "fs.defaultFS": f"hdfs://{address['hdfs']}",
            "hadoop.tmp.dir": root / "data",
            # Each try to reach an application master that has gone would take a second.
            "ipc.client.connect.retry.interval": 200,
        },
        "hdfs-site": {
            "dfs.replication": 1,
            "dfs.namenode.http-address": address["namenode"],
            "dfs.datanode.address": anywhere,
            "dfs.datanode.http.address": anywhere,
            "dfs.datanode.ipc.address": anywhere,
            "dfs.datanode.hostname": HOST,
            "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 50,
        },
        "yarn-site": {
            "yarn.resourcemanager.hostname": HOST,
            "yarn.resourcemanager.address": address["submission"],
            "yarn.resourcemanager.scheduler.address": address["scheduler"],
            "yarn.resourcemanager.resource-tracker.address": address["tracker"],
            "yarn.resourcemanager.webapp.address": address["yarn"],
            "yarn.resourcemanager.admin.address": anywhere,
            "yarn.resourcemanager.connect.retry-interval.ms": 500,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 300,
            "yarn.client.nodemanager-connect.max-wait-ms": 2000,  # or a job would knock at a dead node for minutes
            "yarn.client.nodemanager-connect.retry-interval-ms": 500,
            "yarn.scheduler.minimum-allocation-mb": 32,
            "yarn.nodemanager.hostname": HOST,
            "yarn.nodemanager.localizer.address": anywhere,
            "yarn.nodemanager.webapp.address": anywhere,
            "yarn.nodemanager.log-dirs": root / "logs/${daemon}",
            "yarn.nodemanager.local-dirs": root / "data/${daemon}",
            "yarn.nm.liveness-monitor.expiry-interval-ms": 15_000,  # until a silent node counts as lost
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
            "yarn.nodemanager.resource.memory-mb": 5120,
            "yarn.nodemanager.resource.memory.enforced": "false",  # by cgroups; without them, it must poll
            "yarn.nodemanager.container-monitor.interval-ms": 1500,
            "yarn.nodemanager.disk-health-checker.enable": "false",
        },
        "mapred-site": {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": root / "conf",
            "mapreduce.jobhistory.address": "",  # there is no history server
            "mapreduce.shuffle.port": 0,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 300,
        },
        "capacity-scheduler": {
            "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
            "yarn.scheduler.capacity.node-locality-delay": -1,
            "yarn.scheduler.capacity.root.queues": "default,research",
            **{
                f"yarn.scheduler.capacity.root.{queue}.{name}": value
                for queue in ("default", "research")
                for name, value in {"capacity": 50, "user-limit-factor": 2}.items()
            },
        },
    }


def main(arguments):
    if len(arguments) != 2 or arguments[0] not in ("start", "stop"):
        sys.exit(__doc__)
    cluster = Cluster(arguments[1])
    if arguments[0] == "stop":
        return cluster.stop()
    if reason := missing_tools():
        sys.exit(reason)
    try:
        cluster.start()
    except RuntimeError as error:
        sys.exit(str(error))
    print(f"Add to a command: -r hadoop -c {cluster.conf}")
    print(f"Files: {cluster.hadoop} fs -ls /")
    print(f"Jobs: http://{HOST}:{cluster.ports['yarn']}")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Incidents inside processes, each found live, in the recording, and afterwards by its time."""

import json
from collections import namedtuple

import pytest

from harness import Sandbox, may_lag, wait_for
from harness.doctor import alarms, diagnose
from harness.native import NativeCluster
from harness.staging import Stage, words_of
from harness.webhook import Webhook

# The first of `texts` is in the summary, and tells the finding from others with its code.
Case = namedtuple("Case", "code texts workload")

CASES = {
    "a rank waits for a file lock": Case(
        "peers-waiting",
        ["2 of 3 $Ranks actors wait in $meet", "'$late'", "$shard (<workload>:", "file lock on"],
        """
        cache = tempfile.NamedTemporaryFile()
        fcntl.flock(cache, fcntl.LOCK_EX)

        def $meet(port):
            socket.create_connection(("127.0.0.1", port)).recv(1)

        def $shard(path):
            fcntl.flock(open(path), fcntl.LOCK_EX)

        @actor()
        class $Ranks:
            def step(self, last, late, port, path):
                if last and late:
                    $shard(path)
                if last:
                    $meet(port)

        ranks = [*start($Ranks, 2), start($Ranks, name="$late")]
        for last in (False, False, True):
            refs = [one.step.remote(last, one is ranks[2], port, cache.name) for one in ranks]
            last or ray.get(refs)
        """,
    ),
    "a rank in a thread of its own skips a barrier": Case(
        "peers-waiting",
        ["1 of 2 $Threaded actors waits in barrier", "not in any call"],
        """
        def barrier(port):
            socket.create_connection(("127.0.0.1", port)).recv(1)

        @actor()
        class $Threaded:
            def launch(self, port):
                threading.Thread(target=barrier, args=[port]).start()

        start($Threaded, 2)[0].launch.remote(port)
        """,
    ),
    "tasks meet at an actor, and one sleeps instead": Case(
        "peers-waiting",
        ["2 of 3 $member tasks wait", "in $nap", "sleeping for another"],
        """
        @actor()
        class Gate:
            async def arrive(self):
                await asyncio.Event().wait()

        def $nap():
            time.sleep(1e5)

        @actor()
        def $member(gate, late):
            if late:
                $nap()
            ray.get(gate.arrive.remote())

        gate = start(Gate)
        held += [$member.remote(gate, n == 1) for n in range(3)]
        """,
    ),
    "two calls take two locks in opposite orders": Case(
        "lock-cycle",
        ["$Bank", "2 threads wait for locks", "$Bank.move (<workload>:"],
        """
        @actor(max_concurrency=3)
        class $Bank:
            def __init__(self):
                self.locks, self.both = [threading.Lock(), threading.RLock()], threading.Barrier(2)
                threading.Thread(target=self.beat, daemon=True).start()

            def beat(self):
                while True:
                    time.sleep(1)

            def move(self, first):
                with self.locks[first]:
                    self.both.wait()
                    with self.locks[1 - first]:
                        pass

        bank = start($Bank)
        held += [bank.move.remote(0), bank.move.remote(1)]
        """,
    ),
    "a constructor takes a lock twice": Case(
        "lock-cycle",
        ["The constructor of actor $Loader", "$Loader.__init__ (<workload>:", "no thread is left"],
        """
        @actor()
        class $Loader:
            def __init__(self):
                lock = threading.Lock()
                with lock:
                    lock.acquire()

        held.append($Loader.remote())
        """,
    ),
    "a pool's only thread waits for the pool": Case(
        "lock-cycle",
        ["$nested", "none is left to wake it"],
        """
        @actor()
        def $nested():
            pool = ThreadPoolExecutor(1)
            pool.submit(lambda: pool.submit(int).result()).result()

        held.append($nested.remote())
        """,
    ),
    "a forked child inherits a held lock": Case(
        "lock-cycle",
        ["$forker", "The child process", "$inherit (<workload>:"],
        """
        @actor()
        def $forker():
            lock = threading.Lock()
            def $inherit():
                lock.acquire()
            with lock:
                child = multiprocessing.get_context("fork").Process(target=$inherit)
                child.start()
            child.join()

        held.append($forker.remote())
        """,
    ),
    "two tasks take two file locks in opposite orders": Case(
        "lock-cycle",
        ["$crossed", "in a cycle of 2 processes"],
        """
        @actor()
        def $crossed(mine, theirs):
            fcntl.flock(first := open(mine, "w"), fcntl.LOCK_EX)
            open(mine + ".held", "w").close()
            while not os.path.exists(theirs + ".held"):
                time.sleep(0.1)
            fcntl.flock(open(theirs), fcntl.LOCK_EX)

        paths = [tempfile.mktemp(), tempfile.mktemp()]
        held += [$crossed.remote(*paths), $crossed.remote(*paths[::-1])]
        """,
    ),
    "a synchronous call holds an event loop": Case(
        "event-loop-blocked",
        ["$Gateway.reload blocks", "4 calls starve", "waiting on a socket", "4 of $Gateway.find"],
        """
        @actor()
        class $Gateway:
            async def reload(self, port):
                socket.create_connection(("127.0.0.1", port)).recv(1)

            async def find(self):
                pass

        gateway = start($Gateway)
        upstream = socket.create_server(("127.0.0.1", 0))
        held += [gateway.reload.remote(upstream.getsockname()[1]), upstream.accept()]
        held += [gateway.find.remote() for _ in range(4)]
        """,
    ),
    "a computation holds an event loop": Case(
        "event-loop-blocked",
        ["$Cruncher.crunch blocks", "1 call starves"],
        """
        @actor()
        class $Cruncher:
            async def crunch(self, port):
                socket.create_connection(("127.0.0.1", port)).close()
                while True:
                    sum(range(100_000))
                    time.sleep(0.002)
                    sum(range(100_000))
                    time.sleep(0.002)

            async def ping(self):
                pass

        cruncher, began = start($Cruncher), socket.create_server(("127.0.0.1", 0))
        ray.get(cruncher.ping.remote())
        held += [cruncher.crunch.remote(began.getsockname()[1]), began.accept()]
        held += [cruncher.ping.remote()]
        """,
    ),
    "a regular expression keeps the GIL": Case(
        "gil-held",
        ["$Parser", "$Parser.parse (<workload>:", "1 call waits"],
        """
        @actor(max_concurrency=4)
        class $Parser:
            def parse(self):
                re.compile("(a+)+$").match("a" * 99 + "b")

            def ping(self):
                time.sleep(1)

        parser = start($Parser)
        held += [parser.parse.remote(), parser.ping.remote()]
        """,
    ),
    "a background thread blocks with the GIL": Case(
        "gil-held",
        ["$Poller", "$native (<workload>:", "2 of $Poller.ping"],
        """
        def $native(called):
            called.wait()
            ctypes.PyDLL(None).sleep(100_000)

        @actor()
        class $Poller:
            def __init__(self):
                self.called = threading.Event()
                threading.Thread(target=$native, args=[self.called]).start()

            def ping(self):
                self.called.set()
                time.sleep(1)

        poller = start($Poller)
        held += [poller.ping.remote(), poller.ping.remote()]
        """,
    ),
    "a heap grows past its request": Case(
        "memory-growth",
        ["$Hoarder", "past the 95.4 MiB that it asked for", "runs out in", "$Hoarder.add"],
        """
        @actor(memory=100_000_000)
        class $Hoarder:
            kept = []

            def add(self):
                self.kept.append(b"x" * 1_000_000)

        hoarder = start($Hoarder)
        every(0.25, hoarder.add.remote)
        """,
    ),
    "an idle worker keeps a large heap": Case(
        "idle-heap",
        ["after running $cacher", "1 idle worker"],
        """
        @actor(runtime_env={"env_vars": {"WORKER": "of its own"}})
        def $cacher(size):
            os.kept = b"x" * size

        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        ray.get($cacher.remote(max(memory // 22, 500 << 20)))
        """,
    ),
    "descriptors are nearly used up": Case(
        "descriptors-running-out",
        ["$Opener", "of its 600 descriptors", "mostly pipes"],
        """
        @actor()
        class $Opener:
            def leak(self):
                resource.setrlimit(resource.RLIMIT_NOFILE, (600, 600))
                while len(os.listdir("/proc/self/fd")) < 560:
                    os.pipe() if len(os.listdir("/proc/self/fd")) > 150 else socket.socket().detach()

        start($Opener).leak.remote()
        """,
    ),
    "threads keep being started": Case(
        "threads-running-out",
        ["$Spawner", "threads, and a limit of", "none are left in"],
        """
        @actor()
        class $Spawner:
            def spawn(self):
                threading.stack_size(1 << 16)
                for _ in range(12):
                    threading.Thread(target=threading.Event().wait, daemon=True).start()

        spawner = start($Spawner)
        every(0.5, spawner.spawn.remote)
        """,
    ),
    "an actor is sent more than it serves": Case(
        "call-backlog",
        ["$Sink", "most from actor $Source", "of $Sink.add"],
        """
        @actor()
        class $Sink:
            def add(self):
                time.sleep(0.5)

        @actor()
        class $Source:
            def send(self, sink):
                while True:
                    sink.add.remote()
                    time.sleep(0.1)

        start($Source).send.remote(start($Sink))
        """,
    ),
    "a GPU is held and unused while a task waits for one": Case(
        "gpu-unused",
        ["$Holder", "holds 1 GPU", "$wanting", "2.0 GiB of GPU memory"],
        """
        @actor(num_gpus=1)
        class $Holder:
            def register(self, path):
                with open(path, "w") as listing:
                    print("GPU-1,", os.getpid(), ", 2048", file=listing)

        @actor(num_gpus=1)
        def $wanting():
            pass

        ray.get(start($Holder).register.remote(os.environ["GPU_PROCESSES"]))
        held.append($wanting.remote())
        """,
    ),
}

NVIDIA_SMI = """#!/bin/sh
case $1 in
--query-gpu=index*) echo '0, GPU-1, 0, 2048, 80000, 70.5, 61, Card';;
--query-gpu=mig*) echo Disabled;;
--query-compute-apps*) cat "$GPU_PROCESSES";;
esac
"""

Run = namedtuple("Run", "stage live direct explained posts episodes recorded")


def matching(stage, case, findings):
    key = stage.fill(case.texts[0])
    return [one for one in findings if one["code"] == case.code and key in one["summary"]]


def wait_for_all(stage, read):
    def all_found():
        findings = read()
        missing = [name for name, case in CASES.items() if not matching(stage, case, findings)]
        with may_lag():
            assert not missing, json.dumps([missing, [one["summary"] for one in findings]])
        return findings

    return wait_for(all_found, timeout=150, interval=2)


@pytest.fixture(scope="module")
def run():
    with Webhook() as webhook, Sandbox({"RAYSCOPE_NOTIFY": webhook.url}) as sandbox:
        (sandbox.path / "nvidia-smi").write_text(NVIDIA_SMI)
        (sandbox.path / "nvidia-smi").chmod(0o755)
        sandbox.env["PATH"] += f":{sandbox.path}"
        sandbox.env["GPU_PROCESSES"] = str(sandbox.path / "gpu-processes")
        # Ray would end the idle worker to keep their number down.
        config = {"kill_idle_workers_interval_ms": 0}
        stage = Stage(NativeCluster(sandbox, dashboard=False, num_gpus=1, _system_config=config))
        for case in CASES.values():
            stage.run(case.workload)

        # Nobody asks until the server has announced them all by itself.
        wait_for_all(stage, lambda: webhook.posts)
        live = wait_for_all(stage, lambda: alarms(diagnose(sandbox)))
        direct = wait_for_all(stage, lambda: alarms(diagnose(sandbox, "--direct")))
        explained = sandbox.rayscope_json("explain", stage.names["late"])
        copy = sandbox.path / "copy.rayscope"

        def from_a_copy():
            copy.unlink(missing_ok=True)
            sandbox.rayscope("history", "export", "-o", copy)
            return alarms(diagnose(sandbox, "--history", copy))

        recorded = wait_for_all(stage, from_a_copy)
        sandbox.kill_all()
        episodes = sandbox.rayscope_json("list", "findings", "--detail", "--history", "latest")
        yield Run(stage, live, direct, explained, webhook.posts, episodes, recorded)


@pytest.mark.parametrize("name", CASES)
def test_it_is_found_with_its_culprit_and_evidence(run, name):
    case, sandbox = CASES[name], run.stage.cluster.sandbox
    episode = matching(run.stage, case, alarms({"findings": run.episodes}))[0]
    then = diagnose(sandbox, "--history", "latest", "--at", episode["last_found_ms"])
    for findings in (run.live, run.direct, run.recorded, alarms(then)):
        (finding,) = matching(run.stage, case, findings)
        words = words_of(finding)
        assert [text for text in map(run.stage.fill, case.texts) if text not in words] == [], words
        assert finding["remedy"]
        assert finding["subjects"]
    assert [post["event"] for post in matching(run.stage, case, run.posts)] == ["opened"]


def test_nothing_else_is_blamed(run):
    expected = {
        one["summary"] for case in CASES.values() for one in matching(run.stage, case, run.live)
    }
    others = [one for one in run.live if one["summary"] not in expected]
    assert [one["code"] for one in others] == ["resources-held"], others


def test_explain_says_what_a_running_actor_is_doing(run):
    assert run.stage.fill("It is in $shard (<workload>:") in run.explained["reason"]
    assert f"that pid {run.stage.cluster.driver.process.pid} holds" in run.explained["reason"]
    assert [finding["code"] for finding in run.explained["findings"]] == ["peers-waiting"]


def test_a_time_before_the_trouble_shows_none(run):
    sandbox = run.stage.cluster.sandbox
    hang = matching(run.stage, CASES["a rank waits for a file lock"], run.episodes)[-1]
    before = diagnose(sandbox, "--history", "latest", "--at", hang["start_time_ms"] - 1)
    assert "peers-waiting" not in [
        one["code"] for one in before["findings"] if one["summary"] == hang["summary"]
    ]
    unwatched = sandbox.rayscope("doctor", "--history", "latest", "--at", "2001-01-01", check=False)
    assert unwatched.returncode == 2
    assert "no check was made at 2001-01-01" in unwatched.stderr

"""Healthy work that looks like trouble, watched until each has outlasted every rule's patience."""

import pytest

from harness import Sandbox, may_lag, wait_for
from harness.doctor import alarms, diagnose
from harness.native import NativeCluster
from harness.staging import Stage

HEALTHY = """
def all_reduce(port):
    socket.create_connection(("127.0.0.1", port)).recv(1)

@actor()
def $sleeper():
    time.sleep(1e5)

@actor()
class Listener:
    def on_a_socket(self, port):
        socket.create_connection(("127.0.0.1", port)).recv(1)

    def on_a_queue(self):
        queue.Queue().get()

@actor()
class Computer:
    def in_python(self):
        while True:
            sum(n * n for n in range(100_000))

    def in_native_code(self):
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2_000_000_000)

    def ping(self):
        pass

def make_ranks(name, work):
    def step(self, last, first, port):
        if last and first:
            work()
        if last:
            all_reduce(port)

    ranks = start(actor()(type(name, (), {"step": step})), 3)
    for last in (False,) * 5 + (True,):
        refs = [one.step.remote(last, one is ranks[0], port) for one in ranks]
        last or ray.get(refs)

def save_checkpoint():
    with tempfile.TemporaryFile(buffering=0) as file:
        while True:
            file.seek(0)
            file.write(bytes(20_000))
            time.sleep(0.5)

def evaluate():
    while True:
        sum(range(300_000))
        time.sleep(0.1)

@actor()
class Model:
    def __init__(self):
        self.weights = []
        for _ in range(150):
            self.weights.append(b"x" * 8_000_000)
            time.sleep(0.5)

@actor(memory=1_000_000_000)
class Cache:
    kept = []

    def fill(self):
        for _ in range(50):
            self.kept.append(b"x" * 8_000_000)
            time.sleep(0.5)

    def rise_and_fall(self):
        while True:
            self.kept = self.kept + [b"x" * 8_000_000] if len(self.kept) < 30 else []
            time.sleep(0.5)

@actor()
class Drain:
    def take(self):
        time.sleep(0.2)

@actor(max_concurrency=3)
class Guarded:
    def __init__(self):
        self.lock = threading.Lock()

    def fetch(self, port):
        with self.lock:
            socket.create_connection(("127.0.0.1", port)).recv(1)

@actor()
class Responsive:
    async def work(self):
        while True:
            time.sleep(0.2)
            await asyncio.sleep(0)

    async def wait(self):
        await asyncio.Event().wait()

@actor(resources={"seat": 1})
class $Background:
    def launch(self):
        threading.Thread(target=evaluate, daemon=True).start()

@actor(resources={"bench": 1}, enable_task_events=False)
class Unreported:
    def serve(self):
        time.sleep(0.5)

@actor()
class SlowRank:
    def loop(self, rank, port):
        (all_gather if rank else read_input)(port)

def all_gather(port):
    connection = socket.create_connection(("127.0.0.1", port))
    while connection.recv(1):
        pass

def read_input(port):
    connection = socket.create_connection(("127.0.0.1", port))
    while connection.recv(1):
        pass

clock = socket.create_server(("127.0.0.1", 0))
slow_ranks = start(SlowRank, 2)
held += [one.loop.remote(rank, clock.getsockname()[1]) for rank, one in enumerate(slow_ranks)]
ticking = [clock.accept()[0] for _ in slow_ranks]
every(3, lambda: [connection.send(b".") for connection in ticking])
held += [$sleeper.remote()]
listeners = start(Listener, 2)
held += [listeners[0].on_a_socket.remote(port), listeners[1].on_a_queue.remote()]
make_ranks("$Saving", save_checkpoint)
make_ranks("$Evaluating", evaluate)
guarded, responsive = start(Guarded), start(Responsive)
held += [guarded.fetch.remote(port) for _ in range(3)]
held += [responsive.work.remote(), responsive.wait.remote()]
ray.get(start($Background, name="$Background").launch.remote())
unreported = start(Unreported)
every(0, lambda: ray.get(unreported.serve.remote()))
held += [$sleeper.options(resources={name: 1}).remote() for name in ("seat", "bench")]
computers, caches, drain = start(Computer, 2), start(Cache, 2), start(Drain)
held += [computers[0].in_python.remote(), computers[0].ping.remote()]
held += [computers[1].in_native_code.remote(), computers[1].ping.remote()]
held += [caches[0].fill.remote(), caches[1].rise_and_fall.remote(), Model.remote()]
held += [drain.take.remote() for _ in range(400)]
"""


@pytest.fixture(scope="module")
def stage():
    with Sandbox() as sandbox:
        stage = Stage(NativeCluster(sandbox, dashboard=False, resources={"seat": 1, "bench": 1}))
        stage.run(HEALTHY)

        def the_model_was_seen_to_grow():
            answer = diagnose(sandbox)
            assert alarms(answer) == []
            model = sandbox.rayscope_json("list", "processes", "-f", "class=Model", "--detail")
            grows = any(one["code"] == "memory-growth" for one in answer["findings"])
            return grows and model and model[0]["age_ms"] > 58_000

        wait_for(the_model_was_seen_to_grow, timeout=150, interval=2)
        yield stage


def test_no_check_of_the_server_raised_an_alarm(stage):
    episodes = stage.cluster.sandbox.rayscope_json("list", "findings")
    assert alarms({"findings": episodes}) == []
    assert len(episodes) > 3


def test_waits_are_shown_as_info_with_their_stacks(stage):
    def shown():
        answer = diagnose(stage.cluster.sandbox)
        assert answer["unchecked"] == []
        about = {
            key: [one for one in answer["findings"] if stage.names[key] in one["summary"]]
            for key in ("sleeper", "Saving", "Evaluating")
        }
        with may_lag():
            assert all(about.values()), answer["findings"]
        return about

    about = wait_for(shown)
    assert "sleeping for another" in about["sleeper"][0]["summary"]
    assert about["sleeper"][0]["stacks"][0]["frames"][0].startswith(stage.names["sleeper"])
    assert "wait in all_reduce" in about["Saving"][0]["summary"]
    assert "at work in save_checkpoint" in about["Saving"][0]["summary"]
    assert "at work in evaluate" in about["Evaluating"][0]["summary"]


def test_an_actor_that_works_in_its_own_thread_is_not_called_idle(stage):
    reason = stage.cluster.sandbox.rayscope_json("explain", stage.names["Background"])["reason"]
    assert "busy" in reason
    assert "in evaluate (<workload>:" in reason
    assert "idle" not in reason


def test_the_recording_has_no_alarm_either(stage):
    sandbox = stage.cluster.sandbox
    copy = sandbox.path / "copy.rayscope"
    sandbox.rayscope("history", "export", "-o", copy)
    answer = diagnose(sandbox, "--history", copy)
    assert alarms(answer) == []
    assert "standing-still" in [finding["code"] for finding in answer["findings"]]

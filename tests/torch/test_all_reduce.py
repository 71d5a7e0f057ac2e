"""Real ranks of torch.distributed, on Gloo. `make test-torch` installs PyTorch and runs this."""

from harness import free_port, wait_for
from harness.doctor import alarms, diagnose, expect
from harness.native import NativeCluster
from harness.staging import Stage

RANKS = """
def $next_batch(port):
    socket.create_connection(("127.0.0.1", port)).recv(1)

def $save(port):
    with tempfile.TemporaryFile(buffering=0) as file:
        while True:
            file.seek(0)
            file.write(bytes(100_000))
            time.sleep(0.5)

def train(self, rank, store_port, port, detour):
    import torch
    import torch.distributed as dist

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"tcp://127.0.0.1:{store_port}", world_size=3, rank=rank)
    for step in range(10):
        if step == 5 and rank == 1:
            detour(port)
        dist.all_reduce(torch.ones(1000))

for name, detour, store_port in [("$Hung", $next_batch, ports[0]), ("$Saving", $save, ports[1])]:
    kind = actor()(type(name, (), {"train": train}))
    for rank in range(3):
        held.append(start(kind, name=f"{name}-{rank}").train.remote(rank, store_port, port, detour))
"""


def test_a_hung_all_reduce_names_the_rank_that_is_elsewhere(sandbox):
    stage = Stage(NativeCluster(sandbox, dashboard=False))
    stage.cluster.run("None", ports=[free_port(), free_port()])
    stage.run(RANKS)
    texts = ["2 of 3 $Hung actors wait in all_reduce", "'$Hung-1'", "is in $next_batch (<workload>"]
    expect(sandbox, "peers-waiting", stage.fill("$Hung-1"), *map(stage.fill, texts))

    def the_saving_rank_is_seen_at_work():
        answer = diagnose(sandbox)
        assert len(alarms(answer)) == 1, answer["findings"]
        return any(stage.fill("at work in $save") in one["summary"] for one in answer["findings"])

    wait_for(the_saving_rank_is_seen_at_work, interval=1)
    summary = sandbox.rayscope_json("stack", "--class", stage.names["Hung"])["summary"]
    assert summary == stage.fill("2 $Hung in all_reduce, 1 $Hung in $next_batch")

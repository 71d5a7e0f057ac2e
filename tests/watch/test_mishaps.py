"""What each needs a cluster of its own."""

from harness import BIN, Cluster, may_lag, wait_for
from harness.doctor import alarms, diagnose, expect
from harness.native import RAYSCOPE_RUN, unshare
from harness.staging import Stage


def test_after_an_out_of_memory_kill_the_finding_shows_who_grew(sandbox):
    # Ray would go by the whole machine's memory, which other tests change. This gives it a gauge
    # of its own, in the form of a container's.
    gauge = sandbox.path / "cgroup"
    gauge.mkdir()
    for file, text in {
        "max": 10**10,
        "current": 10**9,
        "stat": "inactive_file 0\nactive_file 0",
    }.items():
        (gauge / f"memory.{file}").write_text(f"{text}\n")
    mount = [
        *unshare("--mount"),
        "sh",
        "-c",
        f'mount --bind {gauge} /sys/fs/cgroup && exec "$@"',
        "sh",
    ]
    stage = Stage(Cluster(sandbox, dashboard=False, prefix=[*mount, *RAYSCOPE_RUN]))
    stage.run("""
        @actor()
        class $Glutton:
            def eat(self):
                self.kept = b"x" * 400_000_000
                return os.getpid()

            def digest(self):
                time.sleep(1e5)

        glutton = start($Glutton, name="$Glutton")
    """)
    of_class = ["list", "processes", "-f", stage.fill("class=$Glutton")]
    wait_for(lambda: sandbox.rayscope_json(*of_class))
    pid = stage.run("held += [glutton.eat.remote(), glutton.digest.remote()]; ray.get(held[-2])")

    def was_measured():
        with may_lag():
            assert sandbox.rayscope_json(*of_class)[0]["memory"] > 400e6
        return True

    wait_for(was_measured)
    (gauge / "memory.current").write_text(f"{10**10 - 1}\n")
    grew = stage.fill(f"Pid {pid}, actor $Glutton '$Glutton'")
    expect(sandbox, "out-of-memory", stage.names["Glutton"], grew, "grew from", " since 20")


def test_without_py_spy_the_doctor_says_so_and_the_figures_remain(sandbox):
    hide = f'mount --bind /dev/null {BIN}/py-spy && exec "$@"'
    prefix = [*unshare("--mount"), "sh", "-c", hide, "sh", *RAYSCOPE_RUN]
    sandbox.env["PATH"] = f"{BIN}:/usr/bin:/bin"
    stage = Stage(Cluster(sandbox, dashboard=False, prefix=prefix))
    stage.run("""
        @actor()
        class Sleeper:
            def sleep(self):
                time.sleep(1e5)

        held.append(start(Sleeper, name="sleeper").sleep.remote())
    """)

    def unchecked():
        answer = diagnose(sandbox)
        assert alarms(answer) == []
        return {gap["code"]: gap["reason"] for gap in answer["unchecked"]}.get("lock-cycle")

    assert "pip install py-spy" in wait_for(unchecked, interval=1)
    refused = sandbox.rayscope("stack", "--all", check=False)
    assert (refused.returncode, "pip install py-spy" in refused.stderr) == (3, True)
    details = "\n".join(sandbox.rayscope_json("explain", "sleeper")["details"])
    assert "% CPU" in details
    assert "Its stack is missing: py-spy is not installed" in details

"""Episodes and their notifications, through a webhook that fails and a server that restarts."""

import time
from datetime import datetime, timedelta, timezone

from harness import wait_for
from harness.doctor import alarms, diagnose, random_name
from harness.native import NativeCluster
from harness.webhook import Webhook


def episodes(sandbox, code):
    return sandbox.rayscope_json("list", "findings", "-f", f"code={code}", "--detail")


def test_an_alarm_is_posted_once_as_it_opens_and_once_as_it_closes(sandbox):
    with Webhook(answers=[None, 503]) as webhook:
        sandbox.env["RAYSCOPE_NOTIFY"] = webhook.url
        cluster = NativeCluster(sandbox, dashboard=False)
        name = random_name("<!channel>")
        cluster.run(
            "ref = ray.remote(num_gpus=1)(lambda: 0).options(name=name).remote()", name=name
        )

        # While the first post hangs, the server goes on checking and answering.
        wait_for(lambda: webhook.attempts == 1)
        note = wait_for(lambda: sandbox.rayscope("list", "findings").stderr, interval=0.2)
        assert "A notification waits to be tried again" in note
        assert "the-secret-part" not in note
        wait_for(lambda: webhook.posts)
        (opened,) = webhook.posts
        assert opened["text"].startswith("ERROR infeasible-request: Task &lt;!channel&gt;")
        assert name in opened["finding"]["summary"]
        assert cluster.server_metric("rayscope_findings", code="infeasible-request") == 1

        key = "ray.experimental.internal_kv._internal_kv_list('notified', namespace='rayscope')"
        wait_for(lambda: cluster.run(key))
        killed_ms = time.time() * 1000
        cluster.server.kill()
        wait_for(
            lambda: any(
                one["last_found_ms"] > killed_ms + 5000
                for one in episodes(sandbox, "infeasible-request")
            )
        )
        cluster.run("ray.cancel(ref)")
        wait_for(lambda: len(webhook.posts) > 1, interval=0.5)

        assert webhook.events("infeasible-request") == ["opened", "closed"]
        (episode,) = episodes(sandbox, "infeasible-request")
        assert episode["state"] == "CLOSED"
        assert {post["finding_id"] for post in webhook.posts} == {episode["finding_id"]}
        assert (
            "the-secret-part" not in (sandbox.session_dir / "logs/rayscope_server.log").read_text()
        )
        assert alarms(diagnose(sandbox)) == []

        # The time of day is the user's, whatever the server's zone.
        then = datetime.fromtimestamp(killed_ms / 1000, timezone(timedelta(hours=-9)))
        report = sandbox.rayscope(
            "doctor", "--at", f"{then:%H:%M}", env={"TZ": "WEST9"}, check=False
        )
        assert report.returncode == 1, report.stderr
        assert f"ERROR infeasible-request: Task {name}" in report.stdout

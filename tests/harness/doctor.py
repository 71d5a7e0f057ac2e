"""Asks the doctor about a native cluster in each mode."""

import json
import secrets

from harness.waiting import NotYet, may_lag, wait_for


def random_name(prefix):
    return f"{prefix}_{secrets.token_hex(3)}"


def diagnose(sandbox, *words):
    done = sandbox.rayscope("doctor", "--format", "json", *words, check=False)
    if done.returncode == 3:
        raise NotYet(done.stderr)
    assert done.returncode in (0, 1), done.stderr
    answer = json.loads(done.stdout)
    assert done.returncode == bool(alarms(answer))
    return answer


def alarms(answer):
    return [finding for finding in answer["findings"] if finding["severity"] != "info"]


def from_an_ended_recording(sandbox, *words):
    copy = sandbox.path / f"{random_name('copy')}.rayscope"
    sandbox.rayscope("history", "export", "-o", copy)
    return diagnose(sandbox, "--history", copy, *words)


def expect(sandbox, code, subject, *texts, modes=("served", "direct", "recorded")):
    """Waits for one alarm with this code that is about `subject` and has the texts."""

    def found(mode):
        if mode == "recorded":
            answer = from_an_ended_recording(sandbox)
        else:
            answer = diagnose(sandbox, *(["--direct"] if mode == "direct" else []))
        matching = [
            finding
            for finding in alarms(answer)
            if finding["code"] == code
            and any(subject in one["id"] + one["name"] for one in finding["subjects"])
        ]
        findings = (mode, [(f["code"], f["summary"]) for f in answer["findings"]])
        assert len(matching) <= 1, findings
        with may_lag():
            assert matching, findings
            words = "\n".join([matching[0]["summary"], *matching[0]["evidence"]])
            assert [text for text in texts if text not in words] == [], f"{mode}: {words}"
        assert matching[0]["remedy"]
        return matching[0]

    for mode in modes:
        wait_for(lambda mode=mode: found(mode), timeout=120, interval=0.5)

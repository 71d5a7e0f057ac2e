"""Logs with progress bars, huge lines, floods and gaps, and logs whose file or node goes away."""

import contextlib
import os
import pty
import re
import threading

import pytest
from playwright.sync_api import expect
from tqdm import tqdm

from harness import BIN, Sandbox, Server, frozen, wait_for
from harness.native import NativeCluster
from web.conftest import Ui

WORKLOAD = """
import sys
from tqdm import tqdm

@ray.remote(num_cpus=0)
class Trainer:
    def say(self, text):
        print(text, file=sys.stderr, flush=True)

    def fit(self, steps):
        for step in tqdm(range(steps), desc="train", mininterval=0, miniters=1, ncols=90):
            pass

    def fit_in_epochs(self):
        options = {"mininterval": 0, "miniters": 1, "ncols": 60}
        for epoch in tqdm(range(3), desc="epoch", **options):
            for step in tqdm(range(1000), desc="batch", leave=False, **options):
                pass

    def diverge(self):
        import traceback
        try:
            raise FloatingPointError("the loss is NaN")
        except FloatingPointError:
            traceback.print_exc()

trainers = {}

def start(name, **options):
    trainers[name] = Trainer.options(name=name, **options).remote()
    ray.get(trainers[name].say.remote("loading the data"))
    return trainers[name]
"""
FULL_BAR = r"train: 100%\|█+\| {0}/{0} \[[^\]\n]*\] *\n"
TRACEBACK = r"Traceback \(most recent call last\):\n(  .*\n)+FloatingPointError: the loss is NaN\n$"


@pytest.fixture(scope="module")
def cluster():
    # At this rate the recording needs many minutes for a large file, which meanwhile has a gap.
    with Sandbox({"RAYSCOPE_LOG_RATE": "256KiB"}) as sandbox:
        started = NativeCluster(sandbox, auth=False)
        started.run(WORKLOAD)
        yield started


@pytest.fixture
def ui(cluster, browser):
    opened = Ui(browser, cluster.sandbox)
    opened.url = cluster.dashboard + "/"
    yield opened
    opened.page.context.close()
    assert opened.faults == []


@pytest.fixture
def path(cluster, request):
    """A file in the log folder. It is deleted, so that it delays the recording of no later one."""
    file = cluster.sandbox.session_dir / "logs" / f"{request.node.originalname}.log"
    yield file
    file.unlink(missing_ok=True)


def numbered(first, last):
    return "".join(f"line {n:07} ✓ of a log that has many more\n" for n in range(first, last + 1))


def log_of(ui):
    return ui.page.get_by_role("log")


def expect_text(ui, pattern):
    """Unlike Playwright's own comparison with a text, this keeps line breaks."""
    expect(log_of(ui)).to_have_text(re.compile(pattern))


def scrolls_sideways(ui):
    return log_of(ui).evaluate("log => log.scrollWidth > log.clientWidth")


def search(ui, text):
    ui.page.get_by_label("Search the logs").fill(text)
    ui.page.get_by_role("button", name="Search", exact=True).click()


def recorded(cluster, *words):
    return cluster.sandbox.rayscope("logs", *words, "--history", "latest", check=False).stdout


def test_a_progress_bar_is_one_line_and_hides_no_traceback(ui, cluster):
    whole = r"loading the data\n" + FULL_BAR.format(5000) + TRACEBACK
    cluster.run("start('barred'); None")
    ui.open("actors/barred", log="err")
    expect(log_of(ui)).to_contain_text("loading the data")
    cluster.run("t = trainers['barred']; ray.get([t.fit.remote(5000), t.diverge.remote()]); None")
    expect_text(ui, whole)

    ui.page.reload()
    expect_text(ui, whole)
    ui.page.get_by_role("checkbox", name="Wrap").uncheck()
    assert not scrolls_sideways(ui)

    for text, hit, marked in [
        ("loss is NaN$", "FloatingPointError: the loss is NaN", "FloatingPointError"),
        ("2500/5000", r"^train:  50%[^\r]* 2500/5000 [^\r]*\] *$", "5000/5000"),
    ]:
        ui.open("logs", actor="barred", grep=text)
        expect(ui.cells("Logs", 3)).to_have_text(re.compile(hit))
        ui.cells("Logs", 2).get_by_role("link").click()
        expect_text(ui, whole)
        expect(ui.page.locator("mark")).to_contain_text(marked)

    ours, its = pty.openpty()
    command = [BIN / "rayscope", "logs", "actor", "barred", "--err"]
    cluster.sandbox.start(*command, stdout=its)
    os.close(its)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        while b"the loss is NaN\r\n" not in shown:
            shown += terminal.read(1 << 16)
    assert shown.count(b"\rtrain:") > 5000 and b"\\x0d" not in shown


def test_a_followed_bar_moves_in_place(ui, path):
    path.write_text("before\n")
    ui.open("logs", file=path.name)
    with path.open("a") as file, tqdm(total=3, file=file, mininterval=0, miniters=1) as bar:
        for done in range(1, 4):
            bar.update()
            expect_text(ui, rf"^before\n *\d+%\|[^|\n]*\| {done}/3 [^|\n]*$")


def test_nested_bars_take_a_few_lines(ui, cluster):
    cluster.run(
        "t = start('nested'); ray.get([t.fit_in_epochs.remote(), t.diverge.remote()]); None"
    )
    ui.open("actors/nested", log="err")
    expect_text(ui, r"loading the data\n(.*\n){1,8}epoch: 100%\|█+\| 3/3 .*\n" + TRACEBACK)


def test_loading_stops_in_an_endless_bar_until_more_is_asked_for(ui, path):
    path.write_text("before\n" + f"\rwaiting {'.' * 90}" * 350_000 + "\rdone\x1b[K\nafter\n")
    ui.open("logs", file=path.name)
    more = ui.page.get_by_role("button", name="Load more")
    expect(more).to_be_visible()
    expect_text(ui, r"^done\nafter\n$")
    more.click()
    expect_text(ui, r"^before\ndone\nafter\n$")


def test_a_huge_line_wraps_and_keeps_its_characters(ui, cluster, path):
    line = "✓é😀" * 150_000 + "needle" + "✓é😀" * 150_000
    path.write_text(f"first\n{line}\nlast\n")
    ui.open("logs", node=cluster.node_ids[0], glob=path.name, grep="needle")
    expect(ui.cells("Logs", 3)).to_have_text(re.compile("^…(✓|é|😀)+needle(✓|é|😀)+…$"))
    ui.cells("Logs", 2).get_by_role("link").click()
    expect(ui.page.locator("mark")).to_contain_text("needle")
    ui.page.get_by_role("checkbox", name="Wrap").uncheck()
    expect(ui.page.locator("mark")).to_be_in_viewport()
    assert not scrolls_sideways(ui)
    assert log_of(ui).text_content() in line

    for way, edge, position in [("start", "end", 0), ("end", "start", path.stat().st_size)]:
        texts = []
        while (window := cluster.api("logs/window", file=path.name, **{way: position}))["text"]:
            texts.insert(len(texts) if way == "start" else 0, window["text"])
            position = window[edge]
        assert "".join(texts) == path.read_text()


def test_a_character_that_is_half_written_waits_for_its_end(ui, path):
    path.write_bytes("one ✓".encode()[:-1])
    ui.open("logs", file=path.name)
    expect_text(ui, "^one $")
    with path.open("ab") as file:
        file.write("✓ two\n".encode()[2:])
    expect_text(ui, "^one ✓ two\n$")


def test_a_search_asks_again_and_applies_all_that_was_typed(ui, cluster, path):
    path.write_text("nothing yet\n")
    ui.open("logs", node=cluster.node_ids[0])
    ui.page.get_by_label("Only files").fill(path.name)
    search(ui, "raylet|unicorn")
    expect(ui.panel("Logs")).to_contain_text("No line matches.")
    path.write_text("a Unicorn[0] at last\n")
    search(ui, "raylet|unicorn")
    expect(ui.cells("Logs", 3)).to_have_text(["a Unicorn[0] at last"])

    search(ui, "unicorn[")
    failure = ui.panel("Logs").get_by_role("alert")
    expect(failure).to_contain_text("'unicorn[' is not a regular expression")
    assert "(?" not in failure.text_content()
    ui.page.get_by_label("Plain text").check()
    expect(ui.cells("Logs", 3)).to_have_text(["a Unicorn[0] at last"])
    assert ui.run_command("Logs").endswith(":1: a Unicorn[0] at last\n")
    ui.page.go_back()
    expect(ui.page.get_by_label("Plain text")).not_to_be_checked()

    path.write_text(numbered(1, 1001))
    search(ui, "many more")
    expect(ui.panel("Logs").locator(".note")).to_contain_text("more than 1,000 matches")
    assert "--" not in ui.panel("Logs").locator(".note").text_content()


def test_the_lines_stay_when_the_node_dies(ui, cluster):
    node = cluster.add_node(resources={"doomed": 1})
    cluster.run("start('doomed', resources={'doomed': 1}, max_restarts=1); None")
    wait_for(lambda: "loading" in recorded(cluster, "actor", "doomed", "--err"))
    ui.open("actors/doomed", log="err")
    # The nodes share a log folder, which the head's agent records.
    with frozen(cluster.agent().process.pid):
        cluster.run("ray.get(trainers['doomed'].say.remote('the last words'))")
        expect(log_of(ui)).to_contain_text("the last words")
        cluster.run("cluster.remove_node(nodes[node], allow_graceful=False)", node=node)
        expect(ui.panel("Log")).to_contain_text("Its logs come from the recording")
        expect_text(ui, r"loading the data\nthe last words\n$")

        cluster.add_node(resources={"doomed": 1})
        cluster.run(
            "ray.get(trainers['doomed'].say.options(max_task_retries=-1).remote('born again'))"
        )
        expect_text(ui, r"the last words\nNext file: worker-.*\.err(:.*\n)*born again\n$")
        assert "the last words" not in recorded(cluster, "actor", "doomed", "--err")
    assert not re.search(r"rotated|--tail", ui.panel("Log").locator(".log-viewer").text_content())


@contextlib.contextmanager
def flooding(path):
    """Writes 6,000 lines a second."""
    stop = threading.Event()

    def write():
        with path.open("a") as file:
            for first in range(1, 10**7, 600):
                print(numbered(first, first + 599), end="", file=file, flush=True)
                if stop.wait(0.1):
                    return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def test_scrolling_up_stops_following_a_flood(ui, path):
    path.touch()
    follow = ui.page.get_by_role("checkbox", name="Follow")
    top_line = """log => {
        const top = log.getBoundingClientRect().top;
        const piece = [...log.children].find((one) => one.getBoundingClientRect().bottom > top);
        const first = Number(/\\d+/.exec(piece.textContent));
        const height = piece.offsetHeight / (piece.textContent.split("\\n").length - 1);
        return first + Math.floor((top - piece.getBoundingClientRect().top) / height);
    }"""

    def written():
        return path.stat().st_size // len(numbered(1, 1).encode())

    with flooding(path):
        ui.open("logs", file=path.name)
        for scroll_up in [
            lambda: log_of(ui).evaluate("log => log.scrollTop -= 300"),
            lambda: (log_of(ui).hover(), ui.page.mouse.wheel(0, -300)),
        ]:
            goal = written() + 12_000
            wait_for(
                lambda goal=goal: log_of(ui).is_visible() and log_of(ui).evaluate(top_line) > goal
            )
            expect(follow).to_be_checked()
            scroll_up()
            expect(follow).not_to_be_checked()
            place, goal = log_of(ui).evaluate(top_line), written() + 18_000
            wait_for(lambda goal=goal: written() > goal)
            # A smooth scroll may still have been under way.
            assert place - 20 <= log_of(ui).evaluate(top_line) <= place + 1
            log_of(ui).press("End")


@pytest.mark.parametrize("same_lines", [False, True], ids=["other lines", "other first line"])
def test_a_file_that_is_rewritten_longer_is_shown_anew(ui, path, same_lines):
    path.write_text("run 1\n" + numbered(1, 100))
    ui.open("logs", file=path.name)
    expect(log_of(ui)).to_contain_text(numbered(100, 100))
    text = "run 2\n" + (numbered(1, 150) if same_lines else numbered(501, 650))
    with path.open("r+") as file:
        file.write(text)
    expect_text(ui, f"^{text}$")
    expect(ui.panel(path.name)).to_contain_text("rotated or rewritten")


def test_a_link_to_a_line_that_is_gone_marks_no_other(ui, cluster, path):
    path.write_text(numbered(1, 100))
    ui.open("logs", node=cluster.node_ids[0], glob=path.name, grep="0000050")
    link = ui.cells("Logs", 2).get_by_role("link")
    expect(link).to_be_visible()
    path.write_text(numbered(501, 600))
    link.click()
    expect(ui.panel(path.name)).to_contain_text("line is not there")
    expect(ui.page.locator("mark")).to_have_count(0)


def test_a_link_finds_its_line_in_the_recording_of_a_rewritten_file(ui, cluster, path):
    for text in [numbered(1, 100), numbered(501, 600)]:
        path.write_text(text)
        wait_for(lambda text=text: recorded(cluster, "raw", path.name).endswith(text))
    ui.open("logs", node=cluster.node_ids[0], glob=path.name, grep="0000510")
    link = ui.cells("Logs", 2).get_by_role("link").get_attribute("href")
    export = cluster.sandbox.path / "rewritten.rayscope"
    cluster.sandbox.rayscope("history", "export", "-o", export)
    with Server.of_recording(cluster.sandbox, export) as server:
        ui.url = server.url + "/"
        ui.page.goto(ui.url + link)
        expect(ui.page.locator("mark")).to_have_text(numbered(510, 510))
        expect_text(ui, f"^{numbered(1, 100)}Rotated or rewritten here{numbered(501, 600)}$")


def test_a_gap_in_a_recording_is_marked_and_moves_no_link(ui, cluster, path):
    sandbox, last = cluster.sandbox, 2_000_000
    text = numbered(1, last)
    cut = len(numbered(1, 10)) + len("line 000")
    path.write_text(text[:cut])
    wait_for(lambda: recorded(cluster, "raw", path.name) == text[:cut])
    # The agent must not find the file partly written, or it would leave several gaps.
    with frozen(cluster.agent().process.pid), path.open("a") as file:
        file.write(text[cut:])
    wait_for(lambda: recorded(cluster, "raw", path.name, "--tail", 1) == numbered(last, last))
    export = sandbox.path / "gapped.rayscope"
    sandbox.rayscope("history", "export", "-o", export)
    ui.open("logs", node=cluster.node_ids[0], glob=path.name, grep=f"0000005|0000500|{last - 5}")
    links = ui.cells("Logs", 2).get_by_role("link")
    expect(links).to_have_count(3)
    before, inside, after = (link.get_attribute("href") for link in links.all())

    printed = sandbox.rayscope("logs", "raw", path.name, "--tail", -1, "--history", export).stdout
    assert re.match(
        numbered(1, 10) + r"line 000\n:gap:[\d.]+ ?MiB not recorded\nline \d{7} ", printed
    )
    words = ["logs", "grep", f"0000005|{last - 5}|000line", "--glob", path.name]
    matches = sandbox.rayscope_json(*words, "--node-id", cluster.node_ids[0], "--history", export)
    assert [match["line_number"] for match in matches] == [5, None]

    with Server.of_recording(sandbox, export) as server:
        ui.url = server.url + "/"
        mark = ui.page.locator("mark")
        for link, number in [(after, last - 5), (before, 5)]:
            ui.page.goto(ui.url + link)
            expect(mark).to_have_text(numbered(number, number))
            expect(mark).to_be_in_viewport()
        expect_text(ui, r"\nline 000Gap: [\d.]+ MiB not recordedline \d{7} ")
        expect(log_of(ui).get_by_role("note")).to_be_in_viewport()
        bare = f"#/logs?file={path.name}&line="
        ui.page.goto(f"{ui.url}{bare}10")
        expect(mark).to_have_text(numbered(10, 10))
        for link, reason in [
            (inside, "the recording has a gap here"),
            (f"{bare}12", "lines in a gap cannot be counted"),
            (f"{bare}{last - 5}", "lines in a gap cannot be counted"),
        ]:
            ui.open("logs")
            ui.page.goto(ui.url + link)
            expect(ui.panel(path.name)).to_contain_text(reason)
            expect(log_of(ui)).to_contain_text("line 0000010")
            expect(log_of(ui).get_by_role("note")).to_be_in_viewport(ratio=1)
            expect(mark).to_have_count(0)


def test_scrolling_down_reads_on_and_follows_again_at_the_end(ui, path):
    path.write_text(numbered(1, 200))
    ui.open("logs", file=path.name)
    follow = ui.page.get_by_role("checkbox", name="Follow")
    expect(log_of(ui)).to_contain_text(numbered(200, 200))
    log_of(ui).evaluate("log => log.scrollTop = 0")
    expect(follow).not_to_be_checked()
    with path.open("a") as file:
        file.write(numbered(201, 300))

    def scroll_down():
        log_of(ui).evaluate("log => log.scrollTop += 500")
        return follow.is_checked()

    wait_for(scroll_down)
    expect_text(ui, f"^{numbered(1, 300)}$")


def test_logs_fit_a_phone(ui, cluster, path):
    path.write_text(numbered(1, 2000) + "x" * 300 + " needle\n")
    ui.page.set_viewport_size({"width": 390, "height": 800})
    for params, selector in [
        ({}, "tbody td.long"),
        ({"grep": "x needle"}, "tbody td.long"),
        ({"file": path.name}, "[role=log]"),
    ]:
        ui.open("logs", **params)
        part = ui.page.locator(selector).first
        expect(part).to_contain_text("needle" if params else ".")
        box = part.bounding_box()
        assert box["width"] > 300 and box["x"] + box["width"] <= 390
        assert ui.page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not scrolls_sideways(ui)

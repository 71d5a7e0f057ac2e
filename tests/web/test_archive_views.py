"""The views across runs, over a history folder with three nights of one job."""

import json
import re

import pytest
from playwright.sync_api import expect

from harness import Sandbox, Server
from harness.browser import PHONE, give_token, type_into
from harness.nightly import JOB, MARKUP, SIGNATURE, run_three_nights
from web.conftest import Ui
from web.test_serving import reverse_proxy

TOKEN = "the-token-of-the-server"


@pytest.fixture(scope="module")
def box():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def nights(box):
    names = run_three_nights(box)
    (box.home / ".local/state/rayscope/torn.rayscope").write_text("not a recording")
    return names


@pytest.fixture(scope="module")
def url(box, nights):
    """Behind a path prefix, which every link has to keep."""
    with Server.of_archive(box, token=TOKEN) as server, reverse_proxy(server.url) as outside:
        yield outside + "/"


@pytest.fixture
def ui(browser, box, url):
    tab = Ui(browser, box)
    tab.url = url
    tab.open("")
    give_token(tab.page, TOKEN)
    expect(tab.cells("Runs", 1)).to_have_count(4)
    yield tab
    tab.page.context.close()
    assert tab.faults == []


def shown(*runs):
    return [run.split("_", 3)[3] for run in runs]


def follow(place, name):
    place.get_by_role("link", name=name).first.click()


def test_the_runs_say_which_failed_last_night_and_why(ui, nights):
    runs = ui.panel("Runs")
    torn = runs.get_by_role("row").filter(has_text="unreadable")
    expect(torn).to_contain_text("torn")
    expect(torn.get_by_role("link")).to_have_count(0)

    ui.page.get_by_label("Last seen").select_option("12h")
    follow(runs, "1 FAILED")
    expect(ui.cells("Runs", 1)).to_have_text(shown(nights.failed))
    expect(ui.cells("Runs", 7)).to_contain_text("KeyError")
    assert [run["name"] for run in ui.rows_of_command("Runs")] == [nights.failed]
    ui.page.reload()
    expect(ui.cells("Runs", 1)).to_have_text(shown(nights.failed))

    follow(runs, "in all")
    type_into(runs.get_by_role("textbox"), "onerror")
    ui.page.keyboard.press("Enter")
    expect(ui.cells("Runs", 1)).to_have_text(shown(nights.failed, nights.good))

    ui.open("", finding="no-such-code")
    expect(runs.get_by_role("alert")).to_contain_text("no-such-code")
    ui.page.get_by_label("Remove the filter on finding").click()
    expect(ui.cells("Runs", 1)).to_have_count(4)


def test_an_exception_leads_to_its_tasks_in_another_run_and_back(ui, nights):
    follow(ui.page.get_by_role("navigation", name="Views"), "Exceptions")
    expect(ui.cells("Exceptions", 1)).to_contain_text(MARKUP)
    assert [row["runs"] for row in ui.rows_of_command("Exceptions")] == [2]
    follow(ui.page, SIGNATURE)
    expect(ui.cells("Where it was seen", 1)).to_have_text(shown(nights.failed, nights.good))

    follow(ui.cells("Where it was seen", 5).last, "1 time")
    expect(ui.page.get_by_role("banner")).to_contain_text(nights.good)
    expect(ui.cells("Tasks", 2)).to_have_text(["parse"])
    ui.cells("Tasks", 1).get_by_role("link").click()
    expect(ui.panel("Traceback")).to_contain_text(MARKUP)
    follow(ui.page, f"Where else {SIGNATURE} was seen")
    expect(ui.panel("Where it was seen")).to_contain_text("In 2 of 4 runs")


def test_a_job_shows_its_durations_and_the_diff_with_its_last_good_run(ui, nights):
    ui.open("jobs")
    expect(ui.cells("Jobs", 2)).to_have_text(["3"])
    follow(ui.page, JOB)
    title = "Each time that it ran"
    expect(ui.cells(title, 2)).to_have_text(["FAILED", "SUCCEEDED", "SUCCEEDED"])
    expect(ui.cells(title, 4).nth(1)).to_contain_text("% of")
    # A driver that fails may take its cluster down before Ray has noted its end.
    durations = [row["duration_ms"] or 0 for row in reversed(ui.rows_of_command(title))]
    bars = ui.page.get_by_role("figure", name="Durations").locator("i").all()
    heights = [bar.bounding_box()["height"] for bar in bars]
    assert [height / max(heights) for height in heights] == pytest.approx(
        [ms / max(durations) for ms in durations], abs=0.02
    )

    follow(ui.cells(title, 5).nth(1), "Diff with last good run")
    expect(ui.panel("Two runs").locator(".side .id")).to_have_text([nights.good, nights.slow])
    by_command = ui.rows_of_command("Two runs")
    assert [by_command[side]["wall_ms"] for side in "ab"] == durations[:2]
    # Each side's links lead into its own run.
    load = ui.panel("Functions").get_by_role("row").filter(has_text="load")
    for side, run in enumerate([nights.good, nights.slow]):
        load.get_by_role("link", name="2", exact=True).nth(side).click()
        expect(ui.page.get_by_role("banner")).to_contain_text(run)
        expect(ui.cells("Tasks", 2)).to_have_text(["load"] * 2)
        ui.page.go_back()


def test_a_runs_own_pages_need_no_second_token_and_link_to_the_others(ui, nights):
    follow(ui.page, *shown(nights.failed))
    assert ui.page.url == f"{ui.url}runs/{nights.failed}/"
    expect(ui.panel("This run")).to_contain_text("FAILED")
    expect(ui.panel("Findings")).to_contain_text("KeyError")
    assert "KeyError" in ui.run_command("Findings")
    follow(ui.panel("This run"), JOB)
    follow(ui.page.get_by_role("navigation", name="In other runs"), "Diff with last good run")
    sides = ui.panel("A run and its last good run").locator(".side .id")
    expect(sides).to_have_text([nights.slow, nights.failed])

    sides.first.click()
    with ui.page.expect_download() as download:
        follow(ui.page.get_by_role("navigation", name="Views"), "Timeline")
        ui.page.get_by_role("button", name="Download for Perfetto").click()
    assert "load" in json.dumps(json.loads(download.value.path().read_text()))
    follow(ui.page, "All runs")
    expect(ui.cells("Runs", 1)).to_have_count(4)


def test_a_link_that_leads_nowhere_says_why(ui, nights):
    ui.open("diff", b=nights.good)
    expect(ui.page.get_by_role("alert")).to_contain_text("no earlier run of the job")
    for run, said in [("pruned", "has no run 'pruned'"), ("torn", "torn.rayscope")]:
        ui.page.goto(f"{ui.url}runs/{run}#/tasks")
        expect(ui.page.get_by_role("alert")).to_contain_text(said)
        expect(ui.page).to_have_url(re.compile(f"/runs/{run}/#/tasks$"))
    follow(ui.page, "All runs")
    expect(ui.cells("Runs", 1)).to_have_count(4)


def test_the_views_fit_a_phone(ui, nights):
    ui.page.set_viewport_size(PHONE)
    for view, title in [
        ("", "Runs"),
        ("exceptions", "Exceptions"),
        (f"jobs/{JOB}", "Each time that it ran"),
    ]:
        ui.open(view)
        expect(ui.cells(title, 1).first).to_be_visible()
        assert ui.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

"""Finding things, moving between pages, and doing so on a phone."""

import re

import pytest
from playwright.sync_api import expect

from harness import wait_for
from harness.browser import LAPTOP, PHONE


@pytest.mark.parametrize(
    ("typed", "rows"), [("parse", "120 of"), ("Counter.tick", "3,100 of"), ("tick", "3,100 of")]
)
def test_the_name_of_tasks_or_of_their_function_leads_to_their_rows(ui, typed, rows):
    ui.find(typed)
    expect(ui.panel("Tasks").get_by_role("status").first).to_contain_text(rows)


def test_a_class_an_odd_name_and_an_objects_id_lead_to_their_pages(ui, scene):
    heading = ui.page.get_by_role("heading", level=1)
    ui.find("Counter")
    expect(heading).to_have_text("Counter")
    ui.find(scene.MARKUP)
    expect(heading).to_have_text(scene.MARKUP)
    (large,) = scene.get("objects", filter="size>4MB").json()["rows"]
    ui.find(large["object_id"])
    expect(heading).to_have_text(re.compile(r"Object \w+\.\.\w+"))
    expect(ui.panel("References")).to_be_visible()


def test_what_could_mean_several_things_gives_links(ui):
    ui.find("__init__")
    expect(ui.cells("Tasks", 2)).to_have_count(2)
    ui.find("TRAIN")
    choices = ui.panel("Looking for TRAIN").get_by_role("link")
    expect(choices).to_have_text(["3 tasks, by name", re.compile("Actor trainer")])
    choices.first.click()
    expect(ui.cells("Tasks", 2)).to_have_count(3)


def scrolled(ui):
    return ui.page.evaluate("Math.round(scrollY)")


def test_next_starts_at_the_top_and_back_returns_to_my_place(ui):
    ui.open("tasks", filter="name=Counter.tick")
    ui.page.get_by_role("button", name="Next").click()
    expect(ui.panel("Tasks")).to_contain_text("Page 2 of 62")
    assert scrolled(ui) == 0

    expect(ui.page.locator("[aria-busy=true]")).to_have_count(0)
    row = ui.cells("Tasks", 1).get_by_role("link").nth(45)
    row.evaluate("""link => new Promise((done) => {
        addEventListener("scroll", done);
        link.scrollIntoView({block: "center"});
    }).then(() => null)""")
    place = scrolled(ui)
    assert place > 500
    row.click()
    expect(ui.panel("Details")).to_be_visible()
    assert scrolled(ui) == 0
    ui.page.evaluate("history.back()")
    wait_for(lambda: scrolled(ui) == place)


@pytest.mark.parametrize("params", [{}, {"by": "state"}])
def test_past_the_last_page_there_is_a_way_back(ui, params):
    ui.open("actors", page=9, **params)
    expect(ui.panel("Actors")).to_contain_text("The list ends before page 9")
    expect(ui.panel("Actors")).not_to_contain_text("9 of 1")
    ui.page.get_by_role("link", name="Go to its last page").click()
    expect(ui.cells("Actors", 1).first).to_be_visible()


def test_escape_undoes_the_edit_of_a_filter(ui):
    ui.open("tasks", filter="name=parse")
    chip = ui.page.get_by_title("Edit this filter")
    chip.click()
    ui.page.keyboard.type("_all")
    ui.page.keyboard.press("Escape")
    expect(chip).to_have_text("name=parse")
    expect(ui.page.get_by_role("combobox", name="Filter")).to_have_value("")
    expect(ui.panel("Tasks")).to_contain_text("120 of")

    chip.click()
    ui.page.keyboard.type(",load")
    ui.page.keyboard.press("Enter")
    expect(chip).to_have_text("name=parse,load")
    expect(ui.panel("Tasks")).to_contain_text("121 of")


def test_a_flag_that_is_a_state_reads_as_a_word(ui):
    ui.open("workers")
    expect(ui.panel("Workers").locator(".tally .badge").first).to_have_text(
        re.compile(r"\d+ ALIVE")
    )


def test_every_view_is_readable_on_a_phone(ui, scene):
    failed = f"tasks/{scene.task_id('name~img')}"
    node = f"nodes/{scene.node_ids[0]}"
    job = f"jobs/{scene.api('jobs')['rows'][0]['job_id']}"
    views = ["tasks", failed, "actors/trainer", node, job, "logs", "sql", "charts", "report", ""]
    ui.page.set_viewport_size(PHONE)
    try:
        for view in views:
            ui.open(view)
            expect(ui.page.get_by_role("region").first).to_be_visible()
            expect(ui.page.locator("[aria-busy=true]")).to_have_count(0)
            assert ui.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        for summary in ui.panel("Findings").locator("h3 .grow").filter(visible=True).all():
            assert summary.bounding_box()["width"] > 0.7 * PHONE["width"]
        expect(ui.panel("Findings").locator("h3 .grow").first).to_be_visible()
        ui.page.get_by_role("combobox", name="View").select_option("timeline")
        canvas = ui.page.get_by_role("img", name="Tasks by worker")
        assert canvas.bounding_box()["width"] > 0.5 * PHONE["width"]
    finally:
        ui.page.set_viewport_size(LAPTOP)

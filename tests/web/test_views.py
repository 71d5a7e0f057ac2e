import re

import pytest
from playwright.sync_api import expect

from harness import frozen, wait_for
from harness.browser import type_into


def test_the_overview_leads_to_a_traceback_and_its_log(ui):
    ui.open("")
    expect(ui.page.get_by_role("region").first).to_have_accessible_name("Findings")
    expect(ui.panel("Findings")).to_contain_text("no node has any GPU")
    ui.panel("Task progress").locator("tr", has_text="parse").get_by_text("1 FAILED").click()
    expect(ui.cells("Tasks", 3)).to_have_text(["FAILED"])
    ui.cells("Tasks", 1).get_by_role("link").first.click()
    expect(ui.panel("Traceback").locator(".raised")).to_have_text("ValueError: shard 7 is corrupt")
    expect(ui.page.get_by_role("log")).to_have_text("reading shard 7")
    assert ui.run_command("Log") == "reading shard 7\n"

    # From a finding it is one click.
    ui.open("")
    ui.finding("ValueError").get_by_role("link").first.click()
    expect(ui.panel("Traceback")).to_contain_text("shard 7 is corrupt")


def test_the_overview_shows_nodes_holders_and_charts(ui):
    ui.open("")
    expect(ui.cells("Nodes", 2)).to_have_text(["127.0.0.1", "127.0.0.2"])
    expect(ui.panel("Resources")).to_contain_text("0.25 of 2, 0.25 reserved and idle")
    expect(ui.panel("Resources")).to_contain_text("no node fits")
    for chart, reading in [("CPU", r"busy \d+%"), ("Memory", r"used [\d.]+ [MG]iB")]:
        expect(ui.page.get_by_role("figure", name=chart)).to_contain_text(re.compile(reading))
    expect(ui.page.get_by_role("figure", name="Object store")).to_contain_text("used 4.8 MiB")
    expect(ui.panel("Over time").locator("canvas")).to_have_count(4)
    ui.panel("Resources").locator("tr", has_text="Trainer").get_by_role("link").click()
    expect(ui.cells("Actors", 4)).to_have_text(["trainer"])


def test_a_tasks_page_has_its_attempts_transitions_and_relatives(ui, scene):
    ui.open(f"tasks/{scene.task_id('name=parse', 'state=FAILED')[:12]}")
    expect(ui.panel("Explanation")).to_contain_text("ValueError")
    assert "ValueError" in ui.run_command("Explanation")
    expect(ui.panel("State transitions")).to_contain_text(re.compile("PENDING.*RUNNING.*FAILED"))
    expect(ui.cells("Attempts", 2)).to_have_text(["0", "1"])
    ui.cells("Attempts", 1).get_by_role("link").first.click()
    expect(ui.panel("Log").locator(".command")).to_contain_text("--attempt 0")

    def follow(name):
        relatives = ui.page.get_by_role("navigation", name="Belongs to")
        relatives.locator(".link-to", has_text=name).get_by_role("link").click()

    follow("parent task")
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("load")
    expect(ui.panel("Children").get_by_role("link", name="120 tasks")).to_be_visible()
    follow("worker")
    expect(ui.page.get_by_role("heading", level=1)).to_have_text(re.compile(r"Worker \d+"))
    follow("node")
    expect(ui.panel("Raylet log").get_by_role("log")).to_contain_text("raylet")
    ui.cells("Actors", 1).get_by_role("link").first.click()
    expect(ui.panel("Calls")).to_be_visible()
    expect(ui.panel("State transitions")).to_contain_text("ALIVE")
    follow("job")
    expect(ui.panel("Task progress")).to_contain_text("3,227 tasks")


def test_a_name_leads_to_its_page_whose_secrets_stay_hidden(ui, scene):
    ui.find("trainer")
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("trainer")
    expect(ui.panel("Details")).to_contain_text(re.compile("KEY.{1,5}<hidden>"))
    assert scene.SECRET not in ui.page.content()
    ui.page.get_by_role("button", name="See what it runs now").click()
    expect(ui.panel("Stack")).to_contain_text("fit (")

    ui.find("nobody")
    expect(ui.panel("Looking for nobody")).to_contain_text("Nothing was found")


def test_markup_from_the_cluster_stays_text(ui, scene):
    ui.open("tasks", by="name")
    ui.page.locator("tr", has_text="<img").get_by_role("link").first.click()
    expect(ui.cells("Tasks", 2)).to_have_text([scene.MARKUP])
    assert [task["name"] for task in ui.rows_of_command("Tasks")] == [scene.MARKUP]
    ui.cells("Tasks", 1).get_by_role("link").click()
    expect(ui.page.get_by_role("heading", level=1)).to_have_text(scene.MARKUP)
    expect(ui.panel("Traceback")).to_contain_text(f"RuntimeError: {scene.MARKUP}")
    expect(ui.page.get_by_role("log")).to_have_text(scene.MARKUP)
    expect(ui.panel("Explanation")).to_contain_text(scene.MARKUP)
    expect(ui.page.locator("main img")).to_have_count(0)


def test_every_resource_has_a_table_and_pages(ui, scene):
    for resource in scene.api("catalog")["resources"]:
        title = resource["name"].replace("_", " ").capitalize()
        ui.page.get_by_role("navigation", name="Views").get_by_text(title).click()
        total = scene.api(resource["name"])["total"]
        expect(ui.panel(title).locator(".tally strong")).to_contain_text(re.compile(r"^\d"))
        if total > 0 and resource["table_columns"][0] == resource["id_column"]:
            ui.cells(title, 1).get_by_role("link").first.click()
            expect(ui.panel("Details")).to_be_visible()
            assert resource["id_column"] in ui.run_command("Details")


def test_a_table_is_filtered_sorted_and_shared_by_keyboard(ui):
    ui.open("tasks")
    expect(ui.panel("Tasks")).to_contain_text("3,227 tasks")
    keys = ui.page.keyboard
    keys.press("/")
    keys.type("stat")
    keys.press("Tab")
    keys.type("fini")
    expect(ui.page.get_by_role("listbox")).to_have_text("FINISHED")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(ui.panel("Tasks")).to_contain_text("3,223 of 3,227 tasks")
    keys.type("name=par")
    expect(ui.page.get_by_role("listbox")).to_have_text("parse")
    keys.press("Tab")
    keys.press("Enter")
    expect(ui.panel("Tasks")).to_contain_text("119 of 3,227 tasks")
    ui.page.get_by_role("button", name="duration").press("Enter")
    ui.page.get_by_text("Columns", exact=True).press("Enter")
    ui.page.get_by_label("worker_pid").press("Space")
    expect(ui.page.get_by_role("columnheader", name="worker pid")).to_be_visible()
    keys.press("Escape")

    expected = [task["task_id"][:12] for task in ui.rows_of_command("Tasks")]
    expect(ui.cells("Tasks", 1)).to_have_text(expected[:50])
    ui.page.get_by_role("button", name="Next").press("Enter")
    expect(ui.cells("Tasks", 1)).to_have_text(expected[50:])
    ui.page.reload()
    expect(ui.cells("Tasks", 1)).to_have_text(expected[50:])


def test_a_far_page_opens_by_its_address(ui, scene):
    rows = scene.api("tasks", name="Counter.tick", sort="task_id", limit=4000)["rows"]
    expected = [task["task_id"][:12] for task in rows]
    ui.open("tasks", filter="name=Counter.tick", sort="task_id", page=61)
    expect(ui.cells("Tasks", 1)).to_have_text(expected[3000:3050])
    ui.page.get_by_role("button", name="Next").click()
    expect(ui.cells("Tasks", 1)).to_have_text(expected[3050:])
    expect(ui.page.get_by_role("button", name="Next")).to_be_disabled()


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("state=FAILD", "Did you mean 'FAILED'"),
        ("state=FAIL", "Did you mean 'FAILED'"),
        ("name=nothing", "No tasks match"),
    ],
)
def test_a_filter_that_finds_nothing_says_why(ui, typed, said):
    ui.open("tasks", filter=typed)
    expect(ui.panel("Tasks")).to_contain_text(said)
    ui.page.get_by_label(f"Remove {typed}").click()
    expect(ui.cells("Tasks", 1)).to_have_count(50)


def test_the_timeline_aggregates_zooms_and_opens_a_task(ui):
    ui.open("timeline")
    expect(ui.panel("Timeline")).to_contain_text("until single tasks show")
    tally = ui.panel("Timeline").get_by_role("status")
    everything = tally.text_content()
    canvas = ui.page.get_by_role("img", name="Tasks by worker")
    canvas.press("+")
    expect(tally).not_to_have_text(everything)
    assert "from=" in ui.page.url
    canvas.press("0")
    expect(tally).to_have_text(everything)

    ui.open("timeline", filter="name=Trainer.fit")
    expect(tally).to_have_text("1 attempt on 1 worker")
    in_the_lane = {"x": 300, "y": 40}
    canvas.hover(position=in_the_lane)
    expect(ui.page.get_by_role("tooltip")).to_contain_text("Trainer.fit")
    canvas.click(position=in_the_lane)
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("Trainer.fit")


def test_the_sql_console_runs_its_examples_and_names_mistakes(ui):
    ui.open("sql")
    expect(ui.panel("Examples").get_by_role("link")).to_have_count(7)
    for example in ui.panel("Examples").get_by_role("link").all():
        ui.open("sql")
        expect(ui.panel("SQL")).to_contain_text("start from an example")
        example.click()
        expect(ui.cells("SQL", 1).first).to_be_visible()

    editor = ui.page.get_by_label("Query")
    type_into(editor, "-- it's all\nSELECT count(*) AS n FROM tasks WHERE name = 'parse'")
    editor.press("Control+Enter")
    expect(ui.cells("SQL", 1)).to_have_text(["121"])
    assert "121" in ui.run_command("SQL")
    type_into(editor, "DELETE FROM tasks")
    editor.press("Control+Enter")
    expect(ui.page.get_by_role("alert")).to_contain_text("Only SELECT can be run")


def test_the_sql_console_lists_the_columns_that_the_views_have(ui, scene):
    ui.open("sql")
    views = ui.panel("Views").locator("details")
    expect(views.last).to_be_attached()
    for view in views.all():
        name = view.locator("summary").text_content()
        columns = scene.api("sql", query=f"SELECT * FROM {name} LIMIT 0")["columns"]
        assert view.locator("pre").text_content() == ", ".join(columns), name


def test_a_column_can_be_spelled_in_any_way_that_the_server_takes(ui):
    ui.open("actors", columns="id,namespace,status,Class-Name")
    expect(ui.page.get_by_role("columnheader")).to_have_text(
        ["actor", "namespace", "state", "class"]
    )


def test_grouping_by_lineage_draws_the_tree(ui):
    ui.open("tasks", by="lineage")
    load = ui.panel("Tasks").locator("li", has_text="load").last
    expect(load.locator("li")).to_contain_text(re.compile("parse. 120"))
    expect(ui.panel("Tasks")).not_to_contain_text("NaN")
    assert "parse" in ui.run_command("Tasks")


def test_a_silent_node_marks_the_answer_as_partial(ui, scene):
    with frozen(scene.pid("raylet", scene.node_ids[1])):
        ui.open("objects")
        note = ui.panel("Objects").locator(".note", has_text="Partial").first
        expect(note).to_contain_text("127.0.0.2")
        diagnosis = scene.get("doctor").json()
        assert diagnosis["unchecked"]
        scene.check_against_schema("doctor", diagnosis)
    wait_for(lambda: not scene.api("objects")["partial"])


def test_the_theme_follows_the_system_and_views_fit_a_laptop(ui, scene):
    def background():
        return ui.page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    ui.page.emulate_media(color_scheme="dark")
    wait_for(lambda: background() != light)
    ui.page.get_by_role("button", name="Light").click()
    assert background() == light
    ui.page.emulate_media(color_scheme="light")

    for view in ["", "tasks", f"tasks/{scene.task_id('name~img')}", "logs", "timeline", "sql"]:
        ui.open(view)
        expect(ui.page.get_by_role("region").first).to_be_visible()
        expect(ui.page.locator("[aria-busy=true]")).to_have_count(0)
        assert ui.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view

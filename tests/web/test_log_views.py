import re

import pytest
from playwright.sync_api import expect

LINES = 400_000


def numbered(number):
    return f"line {number:07} of the long log, with a filling that is not ASCII: ✓\n"


@pytest.fixture(scope="module")
def long_log(scene):
    path = scene.log_file("long.log")
    path.write_text("".join(map(numbered, range(1, LINES + 1))))
    yield path
    path.unlink()


def shown_numbers(ui):
    text = ui.page.get_by_role("log").text_content()
    numbers = [int(number) for number in re.findall(r"^line (\d+)", text, re.MULTILINE)]
    assert text == "".join(map(numbered, range(numbers[0], numbers[-1] + 1)))
    assert len(numbers) < LINES / 50
    return numbers


def test_a_log_is_followed_in_place(ui, scene):
    ui.open("actors/trainer")
    expect(ui.page.get_by_role("log")).to_contain_text("epoch 0")
    worker_id = scene.api("actors/trainer")["rows"][0]["worker_id"]
    (path,) = scene.log_file("").glob(f"worker-{worker_id}-*.out")
    # A call on the actor would change the counts that other tests expect.
    with path.open("a") as file:
        file.write("epoch 1\n")
    expect(ui.page.get_by_role("log")).to_contain_text(re.compile(r"epoch 0\s+epoch 1\s*$"))


def test_a_followed_log_that_is_cut_starts_anew(ui, scene):
    path = scene.log_file("cut.log")
    path.write_text("before the cut\n")
    ui.open("logs", file=path.name)
    expect(ui.page.get_by_role("log")).to_have_text("before the cut")
    path.write_text("after\n")
    expect(ui.page.get_by_role("log")).to_have_text("after")


@pytest.mark.parametrize("node", [0, 1], ids=["native agent", "Ray's agent"])
def test_a_long_log_is_read_a_piece_at_a_time(ui, scene, long_log, node):
    ui.open("logs", node=scene.node_ids[node], file=long_log.name)
    log = ui.page.get_by_role("log")
    expect(log).to_contain_text(numbered(LINES))
    for _ in range(7):
        first = shown_numbers(ui)[0]
        log.evaluate("log => log.scrollTop = 0")
        expect(log).to_contain_text(numbered(first - 1))
    assert shown_numbers(ui)[-1] < LINES

    ui.page.get_by_label("Place in the log").fill("500")
    expect(log).to_contain_text(numbered(LINES // 2 + 10))
    last = shown_numbers(ui)[-1]
    log.evaluate("log => log.scrollTop = log.scrollHeight")
    expect(log).to_contain_text(numbered(last + 1))
    shown_numbers(ui)

    for key, number in [("Home", 1), ("End", LINES)]:
        log.press(key)
        expect(log).to_contain_text(numbered(number))
        expect(ui.page.get_by_label("Follow")).to_be_checked(checked=key == "End")
        shown_numbers(ui)


def test_a_search_of_all_nodes_leads_to_the_line_and_its_file(ui, scene, long_log):
    ui.open("logs")
    field = ui.page.get_by_label("Search the logs")
    field.fill("^LINE 0123456")
    field.press("Enter")
    expect(ui.cells("Logs", 1)).to_have_count(2)
    assert {node[:8] for node in scene.node_ids} == set(ui.cells("Logs", 1).all_text_contents())
    assert numbered(123456) in ui.run_command("Logs")
    ui.cells("Logs", 2).get_by_role("link").first.click()
    expect(ui.page.get_by_role("log")).to_contain_text(numbered(123455))
    expect(ui.page.locator("mark")).to_have_text(numbered(123456))
    expect(ui.page.locator("mark")).to_be_in_viewport()
    ui.open("logs", file=long_log.name, line=234567)
    expect(ui.page.locator("mark")).to_have_text(numbered(234567))
    assert ui.run_command(long_log.name).endswith(numbered(LINES))
    with ui.page.expect_download() as download:
        ui.page.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == long_log.read_bytes()


def test_a_log_past_rays_reach_still_shows_its_end(ui, scene):
    # Hidden from the recording by its name.
    path = scene.log_file("debug_state_huge.txt")
    try:
        with path.open("wb") as file:
            file.seek(3 << 30)
            file.write("".join(map(numbered, range(1000))).encode())
        ui.open("logs", file=path.name)
        expect(ui.page.get_by_role("log")).to_contain_text(numbered(999))
        expect(ui.panel(path.name)).to_contain_text("seeks only in the first 2 GiB")
    finally:
        path.unlink()

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from harness import Sandbox, fetch, wait_for_task_states
from harness.browser import LAPTOP, chromium, give_token, type_into
from harness.native import NativeCluster
from web.api_schema import ApiSchema

TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)

WORKLOAD = """
import time

@ray.remote(num_cpus=0.5, max_retries=1, retry_exceptions=True)
def parse(shard):
    print(f"reading shard {shard}", flush=True)
    time.sleep(0.002)
    if shard == 7:
        raise ValueError(f"shard {shard} is corrupt")

@ray.remote(num_cpus=0)
def load(shards):
    ray.wait([parse.remote(shard) for shard in shards], num_returns=len(shards))

@ray.remote(num_cpus=0.5, max_retries=0)
def quoted(text):
    print(text, flush=True)
    raise RuntimeError(text)

@ray.remote(num_cpus=0.25, max_concurrency=2)
class Trainer:
    def say(self, text):
        print(text, flush=True)

    def fit(self):
        time.sleep(3600)

@ray.remote(num_cpus=0)
class Counter:
    def tick(self):
        pass

@ray.remote(num_gpus=1)
def evaluate():
    pass

ray.get(load.remote(range(120)))
ray.wait([quoted.options(name=markup).remote(markup)])
trainer = Trainer.options(name="trainer", runtime_env={"env_vars": {"KEY": secret}}).remote()
ray.get(trainer.say.remote("epoch 0"))
counter = Counter.remote()
ray.get([counter.tick.remote() for _ in range(3100)])
group = ray.util.placement_group([{"CPU": 0.25}], name="pool")
held = [trainer.fit.remote(), evaluate.remote(), ray.put(bytes(5_000_000))]
"""


class Scene(NativeCluster):
    """Two nodes with token auth: a native head, and a worker with Ray's own agent."""

    MARKUP = '<img src=x onerror=alert(1)>, "it\'s" $(exit 9)'
    SECRET = "not-for-the-screen"

    def __init__(self, sandbox):
        super().__init__(sandbox, auth=True)
        self.run(WORKLOAD, markup=self.MARKUP, secret=self.SECRET)
        self.add_node(native=False, num_cpus=0)
        settled = {"FINISHED": 3223, "FAILED": 3, "RUNNING": 1, "PENDING_NODE_ASSIGNMENT": 1}
        wait_for_task_states(lambda: self.api("tasks/summary")["summary"]["state_counts"], settled)

    def get(self, path, **params):
        return fetch(f"{self.dashboard}/api/v1/{path}", params, token=self.token)

    def check_against_schema(self, route, answer):
        ApiSchema(self.get("openapi.json").json()).check(route, answer)

    def task_id(self, *filters):
        return self.get("tasks", filter=filters).json()["rows"][0]["task_id"]

    def log_file(self, name):
        return self.sandbox.session_dir / "logs" / name


class Ui:
    """One browser tab. It collects script errors, dialogs and requests to other hosts."""

    def __init__(self, browser, sandbox):
        self.sandbox = sandbox
        self.url = None
        self.faults = []
        self.page = browser.new_context(viewport=LAPTOP).new_page()
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.faults.append("a dialog"), dialog.dismiss()))
        self.page.on("console", self._note_policy_violation)
        self.page.on("request", self._note_foreign_request)

    def _note_policy_violation(self, message):
        if re.search("Content Security Policy|Trusted", message.text):
            self.faults.append(message.text)

    def _note_foreign_request(self, request):
        if not request.url.startswith(self.url):
            self.faults.append(request.url)

    def enter(self, url, token=None):
        self.url = url + "/"
        self.page.goto(self.url)
        if token:
            give_token(self.page, token)
        expect(self.panel("Findings")).to_be_visible()

    def open(self, view, **params):
        self.page.goto(f"{self.url}#/{view}?{urlencode(params, doseq=True)}")

    def find(self, text):
        field = self.page.get_by_label("Go to an id or a name")
        type_into(field, text)
        field.press("Enter")

    def panel(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def finding(self, text):
        """Unfolds it if need be: after ten minutes, a scene's findings are only for information."""
        finding = self.panel("Findings").locator("article", has_text=text).first
        expect(finding).to_be_attached()
        if finding.evaluate("article => !!article.closest('details:not([open])')"):
            self.panel("Findings").get_by_text("for information").click()
        return finding

    def cells(self, title, column):
        return self.panel(title).locator(f"tbody td:nth-child({column})")

    def command(self, title):
        return self.panel(title).locator(".command code").text_content()

    def run_command(self, title):
        """What the panel's command prints when it is pasted into a shell."""
        return self.sandbox.run("bash", "-c", self.command(title), check=False).stdout

    def rows_of_command(self, title):
        command = self.command(title) + " --format json"
        return json.loads(self.sandbox.run("bash", "-c", command).stdout)


def visit(browser, sandbox, url, token=None):
    """For a fixture: a new tab on the overview, which must end with no faults."""
    tab = Ui(browser, sandbox)
    tab.enter(url, token)
    yield tab
    tab.page.context.close()
    assert tab.faults == []


@pytest.fixture(scope="package")
def scene():
    with Sandbox() as sandbox:
        yield Scene(sandbox)


@pytest.fixture(scope="package")
def browser():
    with Sandbox() as sandbox, chromium(sandbox) as launched:
        yield launched


@pytest.fixture
def tab(scene, browser):
    """A new tab, with no page opened yet."""
    opened = Ui(browser, scene.sandbox)
    yield opened
    opened.page.context.close()
    assert opened.faults == []


@pytest.fixture(scope="package")
def shared_tab(scene, browser):
    opened = Ui(browser, scene.sandbox)
    opened.enter(scene.dashboard, scene.token)
    return opened


@pytest.fixture
def ui(shared_tab):
    """The shared tab, which is on the dashboard's port and has been given the token."""
    shared_tab.faults.clear()
    shared_tab.open("nowhere")
    expect(shared_tab.page.get_by_text("There is no view named")).to_be_visible()
    yield shared_tab
    assert shared_tab.faults == []

import contextlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from playwright.sync_api import expect

from harness import Server, fetch
from harness.browser import give_token

PREFIX = "/clusters/blue"


@contextlib.contextmanager
def reverse_proxy(upstream):
    """Strips the prefix, and sends the server's own address as the Host, as nginx does."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            path = self.path.removeprefix(PREFIX) if self.path.startswith(PREFIX) else "/outside"
            reply = fetch(upstream + path, headers=headers)
            with contextlib.suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in reply.headers.items():
                    if name not in ("Connection", "Transfer-Encoding"):
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        finally:
            proxy.shutdown()


def serve_again(scene, server):
    port = urlsplit(server.url).port
    scene.sandbox.start("rayscope", "serve", "--address", scene.address, "--port", port)


def test_only_the_page_and_its_files_need_no_token(scene):
    for url in (scene.dashboard, scene.server_url):
        page = fetch(url + "/")
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        files = re.findall(r'(?:src|href)="\./([^"]+)"', page.text)
        assert [fetch(f"{url}/{name}").status for name in files] == [200] * 3
        assert [fetch(f"{url}/{path}").status for path in ("api/v1/server", "ui/x")] == [401] * 2


def test_behind_a_path_prefix_the_token_is_asked_for_once(tab, scene):
    with reverse_proxy(scene.server_url) as url:
        tab.url = url + "/"
        tab.open("actors/trainer")
        give_token(tab.page, "wrong")
        expect(tab.page.get_by_role("alert")).to_contain_text("not this cluster")
        give_token(tab.page, scene.token)
        expect(tab.page.get_by_role("log")).to_contain_text("epoch 0")
        with tab.page.expect_download() as download:
            tab.page.get_by_role("button", name="Download").click()
        assert "epoch 0" in download.value.path().read_text()

        second = tab.page.context.new_page()
        second.goto(tab.page.url)
        expect(second.get_by_role("heading", level=1)).to_have_text("trainer")
        second.get_by_role("button", name="Forget token").click()
        for page in (second, tab.page):
            expect(page.get_by_label("Token")).to_be_visible()
        give_token(second, "  ")
        expect(second.get_by_role("alert")).to_have_text("Paste the token first.")
        give_token(second, scene.token)
        expect(tab.page.get_by_role("heading", level=1)).to_have_text("trainer")


def test_an_attached_server_draws_charts_and_may_go_and_return(tab, scene):
    with Server(scene) as server:
        tab.enter(server.url, scene.token)
        expect(tab.page.get_by_role("figure", name="Object store")).to_contain_text("used 4.8 MiB")
        expect(tab.panel("Over time")).to_contain_text("keeps no recording")
        tab.open("actors")
        expect(tab.cells("Actors", 2)).to_have_count(2)
    expect(tab.page.get_by_role("alert")).to_contain_text("The server has not answered")
    expect(tab.cells("Actors", 2)).to_have_count(2)

    serve_again(scene, server)
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    expect(tab.page.get_by_role("banner")).to_contain_text("Live")


def test_a_token_that_is_given_while_the_server_is_down_needs_no_second_click(tab, scene):
    with Server(scene) as server:
        tab.url = server.url + "/"
        tab.open("actors")
        expect(tab.page.get_by_label("Token")).to_be_visible()
    give_token(tab.page, scene.token)
    expect(tab.page.get_by_role("alert")).to_contain_text("The server has not answered")
    serve_again(scene, server)
    expect(tab.cells("Actors", 2)).to_have_count(2)


def test_a_recording_opens(tab, scene, tmp_path):
    path = tmp_path / "an incident.rayscope"
    scene.sandbox.rayscope("history", "export", "latest", path)
    with Server.of_recording(scene.sandbox, path) as server:
        tab.enter(server.url)
        expect(tab.page.get_by_role("banner")).to_contain_text("Recording, ended")
        expect(tab.panel("Over time").locator("canvas")).to_have_count(4)
        tab.panel("Task progress").locator("p").get_by_text("2 INTERRUPTED").click()
        expect(tab.cells("Tasks", 3)).to_have_text(["INTERRUPTED"] * 2)
        assert [task["state"] for task in tab.rows_of_command("Tasks")] == ["INTERRUPTED"] * 2
        tab.open("")
        raised = tab.finding("ValueError")
        expect(raised).to_contain_text(re.compile("The latest was .* before the recording's end"))
        raised.get_by_role("link").first.click()
        expect(tab.panel("Traceback")).to_contain_text("shard 7 is corrupt")
        expect(tab.page.get_by_role("log")).to_have_text("reading shard 7")
        tab.open("timeline", filter="name=parse")
        expect(tab.panel("Timeline")).to_contain_text("121 attempts")

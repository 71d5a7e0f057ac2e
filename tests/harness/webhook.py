import http.server
import json
import threading


class Webhook:
    """Takes JSON posts on loopback. `answers` are the statuses of the first few; None hangs."""

    def __init__(self, answers=()):
        self.posts = []
        self.attempts = 0
        self._answers = list(answers)
        self._closing = threading.Event()
        webhook = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                webhook.attempts += 1
                status = webhook._answers.pop(0) if webhook._answers else 200
                if status is None:
                    webhook._closing.wait()
                    return
                if status == 200:
                    webhook.posts.append(body)
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/services/the-secret-part"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def events(self, code, text=""):
        return [
            post["event"] for post in self.posts if post["code"] == code and text in post["summary"]
        ]

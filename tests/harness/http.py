import http.client
import json
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from harness.waiting import NotYet


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)

    def require_ok(self):
        """Not found, busy and unavailable may pass with time. A fault in the server is never excused."""
        if self.status in (404, 429, 503, 504):
            raise NotYet(f"{self.status}: {self.text}")
        assert self.status == 200, self.text
        return self


def fetch(url, params=None, *, token=None, headers=None, method="GET", body=None, timeout=60):
    """One request, never through a proxy. Any status is returned."""
    parts = urlsplit(url)
    query = "&".join(filter(None, [parts.query, urlencode(params or {}, doseq=True)]))
    headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
    connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    try:
        connection.request(method, parts.path + (f"?{query}" if query else ""), body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()

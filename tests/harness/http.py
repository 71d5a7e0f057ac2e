import http.client
import json
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit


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

"""Many clients at once."""

import http.client
import itertools
import threading
import time
from collections import Counter
from urllib.parse import urlsplit

LISTS = [
    "/api/v1/actors",
    "/api/v1/tasks?state=RUNNING",
    "/api/v1/nodes",
    "/api/v1/tasks/summary",
    "/api/v1/workers",
    "/api/v1/placement_groups",
    "/api/v0/jobs",
]


def crowd(url, clients, seconds):
    """Each client asks for one list after another. Counts the statuses, and errors by name."""
    outcomes = []
    start = threading.Barrier(clients)

    def ask(number):
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        start.wait()
        end = time.monotonic() + seconds
        for path in itertools.islice(itertools.cycle(LISTS), number % len(LISTS), None):
            try:
                connection.request("GET", path)
                response = connection.getresponse()
                response.read()
                outcomes.append(response.status)
            except (OSError, http.client.HTTPException) as error:
                outcomes.append(type(error).__name__)
                break
            if time.monotonic() > end:
                break
        connection.close()

    threads = [threading.Thread(target=ask, args=(number,)) for number in range(clients)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return Counter(outcomes)

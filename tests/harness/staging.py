"""Stages many incidents on one cluster, so that they all wait out the doctor's patience together."""

import re
import textwrap

from harness.doctor import random_name

PRELUDE = """
import asyncio, ctypes, fcntl, hashlib, multiprocessing, os, queue, re, resource, socket
import tempfile, threading, time
from concurrent.futures import ThreadPoolExecutor

actor = lambda **options: ray.remote(**{"num_cpus": 0, **options})
meeting = socket.create_server(("127.0.0.1", 0), backlog=100)
port = meeting.getsockname()[1]
held = []

def every(seconds, action):
    def repeat():
        while True:
            action()
            time.sleep(seconds)
    threading.Thread(target=repeat, daemon=True).start()

def start(kind, count=1, **options):
    actors = [kind.options(**options).remote() for _ in range(count)]
    ray.get([one.__ray_ready__.remote() for one in actors])
    held.extend(actors)
    return actors if count > 1 else actors[0]
"""


class Stage:
    """`$word` in a case stands for a random name, which `names` then has."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.names = {}
        cluster.run(PRELUDE)

    def fill(self, text):
        return re.sub(r"\$(\w+)", lambda m: self.names.setdefault(m[1], random_name("x")), text)

    def run(self, code):
        return self.cluster.run(self.fill(textwrap.dedent(code)))


def words_of(finding):
    frames = [frame for stack in finding["stacks"] for frame in stack["frames"]]
    return "\n".join([finding["summary"], *finding["evidence"], *frames])

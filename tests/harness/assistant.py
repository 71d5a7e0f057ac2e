"""`rayscope mcp`, driven by the protocol's own client."""

import contextlib
import json

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from harness.sandbox import BIN
from harness.waiting import NotYet


class Assistant:
    """`assistant("list", resource="tasks")` gives a tool's answer, and checks its size."""

    def __init__(self, sandbox, *words, env=None, mode="auto", budget=20_000):
        self.budget = budget
        server = StdioServerParameters(
            command=str(BIN / "rayscope"),
            args=["mcp", *map(str, words)],
            env={**sandbox.env, **(env or {})},
            cwd=sandbox.path,
        )
        self._stack = contextlib.ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self.client = self._stack.enter_context(
            self._portal.wrap_async_context_manager(Client(server, mode=mode))
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def call(self, tool, /, **arguments):
        """Whether it failed, and its text."""
        result = self._portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert len(content.text.encode()) <= self.budget
        return result.is_error, content.text

    def __call__(self, tool, /, **arguments):
        failed, text = self.call(tool, **arguments)
        if failed:
            raise NotYet(text)
        return json.loads(text)

    def error(self, tool, /, **arguments):
        failed, text = self.call(tool, **arguments)
        assert failed, text
        return text

"""A Python process that runs code on request, so that Ray is never imported by the caller."""

import ast
import json
import os
import sys
import textwrap
import traceback


class Interpreter:
    def __init__(self, sandbox, prefix=(), env=None):
        """`prefix` goes before the Python command, as in `rayscope run --`."""
        self.log = sandbox.path / f"interpreter-{os.urandom(4).hex()}.log"
        request_read, request_write = os.pipe()
        reply_read, reply_write = os.pipe()
        with self.log.open("w") as log:
            self.process = sandbox.start(
                *prefix,
                sandbox.python,
                "-c",
                f"import runpy; runpy.run_path({__file__!r}, run_name='interpreter')['serve']"
                f"({request_read}, {reply_write})",
                env=env,
                pass_fds=[request_read, reply_write],
                stdout=log,
                stderr=log,
            )
        os.close(request_read)
        os.close(reply_write)
        # Held by the process too, which would end if this object were collected.
        self._requests = self.process.requests = os.fdopen(request_write, "w")
        self._replies = os.fdopen(reply_read)

    def run(self, code, **variables):
        """Runs `code` and returns its last expression, by way of JSON. Names persist."""
        print(json.dumps([textwrap.dedent(code), variables]), file=self._requests, flush=True)
        line = self._replies.readline()
        if not line:
            raise RuntimeError(f"The interpreter died:\n{self.log.read_text()[-4000:]}")
        value, error = json.loads(line)
        if error:
            raise RuntimeError(error)
        return value

    def exit(self):
        """Ends the process as a script that reaches its last line."""
        self._requests.close()
        self.process.wait(60)


def serve(request_fd, reply_fd):
    os.set_inheritable(request_fd, False)
    os.set_inheritable(reply_fd, False)
    names = sys.modules["__main__"].__dict__
    with os.fdopen(request_fd) as requests, os.fdopen(reply_fd, "w") as replies:
        for line in requests:
            code, variables = json.loads(line)
            names.update(variables)
            try:
                reply = [_evaluate(code, names), None]
            except Exception:
                reply = [None, traceback.format_exc()]
            print(json.dumps(reply, default=repr), file=replies, flush=True)


def _evaluate(code, names):
    module = ast.parse(code)
    last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, "<workload>", "exec"), names)
    return last and eval(compile(ast.Expression(last.value), "<workload>", "eval"), names)

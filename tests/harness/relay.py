"""A TCP relay on loopback that can hang, or cut an upload short."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._is_open = threading.Event()
        self._is_open.set()
        self._stop_at = None
        self._sent = []
        self._hold = None
        self.has_stopped = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._is_open.set()

    @property
    def sent(self):
        """All bytes from clients, with their headers."""
        return sum(self._sent)

    @contextlib.contextmanager
    def hanging(self):
        self._is_open.clear()
        try:
            yield
        finally:
            self._is_open.set()

    @contextlib.contextmanager
    def holding(self, key_part):
        """Holds up the GETs of such keys, and nothing else. Yields an event for the first."""
        is_held, is_over = threading.Event(), threading.Event()
        self._hold = (key_part.encode(), is_held, is_over)
        try:
            yield is_held
        finally:
            self._hold = None
            is_over.set()

    def stop_inside_a_put(self, key_part):
        """Passes on the headers of the next such PUT and a part of its body, and then no more."""
        self._stop_at = key_part.encode()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for ends in [(client, server, self._sent), (server, client, [])]:
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, sizes):
        is_stopping = False
        with contextlib.suppress(OSError), source:
            while data := source.recv(1 << 16):
                sizes.append(len(data))
                self._is_open.wait()
                first_line = data.partition(b"\r\n")[0]
                if (
                    (hold := self._hold)
                    and first_line.startswith(b"GET ")
                    and hold[0] in first_line
                ):
                    hold[1].set()
                    hold[2].wait()
                if self._stop_at and first_line.startswith(b"PUT ") and self._stop_at in first_line:
                    is_stopping = True
                if is_stopping and not data.endswith(b"\r\n\r\n"):
                    sink.sendall(data[:-10])
                    self.has_stopped.set()
                    while source.recv(1 << 16):
                        pass
                    break
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

"""Run each script in a fork of one process that has imported its libraries, which takes longer than most jobs' work.

The server only loads libraries and reads no data, so a job finds nothing of an earlier one. It is reached through a
socket without a name, and ends when that closes; its jobs end with it. It waits for each job, so `time` counts them
all. The standard library's fork server takes its list of modules once, before the jobs are known.
"""

import ast
import atexit
import ctypes
import gc
import io
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import redirect_stderr, suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

_SET_PARENT_DEATH_SIGNAL = 1  # for Linux's prctl
_SECONDS_TO_TIDY = 0.5


class ForkServer:
    """Starts with its first script, and again if it has been killed. Several threads may use it at once."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self.close)

    def run(self, script: str) -> None:
        """As `python script` would, or a CalledProcessError."""
        ours, theirs = Pipe()
        with self._lock, theirs:
            if not self._process or self._process.poll() is not None:
                self._start()
            process = self._process
            socket.send_fds(self._socket, [b"."], [theirs.fileno()])
        assert process
        with ours:
            try:
                ours.send(script)
                status = ours.recv()
            except (EOFError, ConnectionError):  # the server has ended, and the job with it
                status = process.wait()
        if status:
            raise subprocess.CalledProcessError(status, script)

    def close(self) -> None:
        """End the server, and any job that still runs."""
        if self._process:
            self._socket.close()
            self._process.wait()

    def _start(self) -> None:
        self.close()
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self._process = subprocess.Popen(command, env=self._environment, pass_fds=[theirs.fileno()])


def _serve(requests: socket.socket) -> tuple[str, Connection] | None:
    """Returns in each fork, with its script and the way to tell what it imported; in the server, at the end."""
    server = os.getpid()
    running: dict[Connection, tuple[int, Connection]] = {}
    wanted = ["scipy.linalg", "scipy.sparse"]  # what jobs have had to import for themselves, or will in any study
    while True:
        for ready in wait([*running, requests]):  # type: ignore[list-item]
            if isinstance(ready, Connection):
                pid, caller = running.pop(ready)
                with ready, suppress(EOFError, OSError):  # a killed job tells nothing
                    wanted += ready.recv()
                with caller, suppress(ConnectionError):
                    caller.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                continue
            if not (handles := socket.recv_fds(requests, 1, 1)[1]):
                return None
            caller = Connection(handles[0])
            script = caller.recv()
            _load(script, wanted)
            wanted.clear()
            told, telling = Pipe(duplex=False)
            if not (pid := os.fork()):
                _end_with(server)
                for inherited in (requests, told, *running, *(other for _, other in running.values())):
                    inherited.close()  # type: ignore[attr-defined]
                os.dup(caller.fileno())  # if the server is killed, the caller waits until the job has gone too
                return script, telling
            telling.close()
            running[told] = pid, caller


def _end_with(parent: int) -> None:
    """Have the system kill this process when its parent ends, however that ends."""
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def _load(script: str, modules: list[str]) -> None:
    """Import what the script does at its top level, and these. The job will meet any fault again, and log it."""
    with redirect_stderr(io.StringIO()):
        with suppress(Exception):
            statements = ast.parse(Path(script).read_bytes()).body
            imports = [statement for statement in statements if isinstance(statement, ast.Import | ast.ImportFrom)]
            exec("\n".join(map(ast.unparse, imports)), {})
        for name in modules:
            with suppress(Exception):
                import_module(name)
    if "numba" in sys.modules and any(name.startswith("numba.") for name in modules):  # a job has used it
        _start_numba()
    gc.freeze()  # a job's collector would copy each page that it visits


@cache
def _start_numba() -> None:
    """numba sets itself up when a function is first called, even one from its cache."""
    sys.modules["numba"].njit(lambda: None)()


def _run(script: str, telling: Connection) -> None:
    """Python itself reports a failure, and calls what the script left for its exit."""
    loaded, status = set(sys.modules), 1

    @atexit.register
    def leave() -> None:
        """Before the server's own exit handlers, and without taking its modules apart."""
        with suppress(OSError):
            sys.stdout.flush()
            telling.send([name for name in sys.modules if name not in loaded])
        os._exit(status)

    runpy.run_path(script, run_name="__main__")
    status = 0


def _interrupted(*_: object) -> None:
    """Ctrl-C has reached the jobs too. They get a moment to remove their half-written files."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    time.sleep(_SECONDS_TO_TIDY)
    signal.raise_signal(signal.SIGINT)


def main() -> None:
    gc.set_threshold(100_000)
    interrupt = signal.getsignal(signal.SIGINT)
    if interrupt != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupted)
    if job := _serve(socket.socket(fileno=int(sys.argv[1]))):
        signal.signal(signal.SIGINT, interrupt)
        _run(*job)


if __name__ == "__main__":
    main()

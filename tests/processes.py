"""Real processes on loopback, which end with their test."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


def environment(**variables):
    """A variable given as None is unset."""
    merged = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | variables
    return {name: str(value) for name, value in merged.items() if value is not None}


def default_sigint():
    """A shell's background job ignores it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def running(program, *arguments, **variables):
    """Its output goes to the file `process.log`."""
    log = Path(f"{Path(program).name}-{time.monotonic_ns()}.log").absolute()
    with log.open("wb") as file:
        command, env = [BIN / program, *map(str, arguments)], environment(**variables)
        process = psutil.Popen(
            command,
            env=env,
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=default_sigint,
        )
    process.log = log
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in process.children(recursive=True):  # a worker gives each run a process group of its own
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(log.read_text(errors="replace")[-4000:])  # pytest shows it if the test fails


def eventually(probe, seconds=180, pause=0.2):
    """What `probe` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

"""Starts the engines, talks to them, and ends them."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from threading import TIMEOUT_MAX, Thread
from time import monotonic
from typing import IO, Self

from lusc.prover.engines.messages import Ended, Job, receive, send

ENGINES = ("search", "induction", "spacer")


class Engines:
    """A process for each engine, from the start of a `with` block to its end."""

    def __enter__(self) -> Self:
        self._findings: SimpleQueue[object] = SimpleQueue()
        self._outboxes: dict[str, SimpleQueue[object]] = {}
        with ExitStack() as stack:
            for engine in ENGINES:
                self._start(engine, stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def assign(self, job: Job) -> None:
        for engine, outbox in self._outboxes.items():
            outbox.put(replace(job, engine=engine))

    def tell(self, news: object) -> None:
        for outbox in self._outboxes.values():
            outbox.put(news)

    def next_finding(self, deadline: float) -> object | None:
        """Waits for a message, and gives `None` at the deadline."""
        with suppress(Empty):
            if (seconds := deadline - monotonic()) > 0:
                return self._findings.get(timeout=min(seconds, TIMEOUT_MAX))
        return None

    def _start(self, engine: str, stack: ExitStack) -> None:
        log = stack.enter_context(TemporaryFile())  # noqa: SIM115 (the stack closes it)
        process = subprocess.Popen(
            # With -P, no file in the current folder can stand in for a module.
            [sys.executable, "-P", "-m", "lusc.prover.engines.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the prover, which then ends its engines.
        )
        outbox = self._outboxes[engine] = SimpleQueue()
        threads = [
            Thread(target=_write, args=(outbox, process.stdin), daemon=True),
            Thread(target=self._read, args=(engine, process, log), daemon=True),
        ]

        def stop() -> None:
            process.kill()
            outbox.put(None)
            process.wait()
            for thread in filter(Thread.is_alive, threads):
                thread.join()

        stack.callback(stop)
        for thread in threads:
            thread.start()

    def _read(self, engine: str, process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
        assert process.stdout is not None
        with process.stdout as stream, suppress(EOFError):
            while True:
                self._findings.put(receive(stream))
        status = process.wait()
        log.seek(0)
        said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        self._findings.put(Ended(engine, (said or f"exit status {status}") if status else ""))


def _write(outbox: SimpleQueue[object], stream: IO[bytes]) -> None:
    """Sends messages until `None`. In a thread, so that a stuck engine holds up nothing."""
    with suppress(BrokenPipeError), stream:
        while (message := outbox.get()) is not None:
            send(message, stream)

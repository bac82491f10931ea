"""The child process `pinncheck serve`. Each Python process has its own, which starts at the first call.

Two threads move whole messages, and Python raises KeyboardInterrupt in neither. So Ctrl-C cannot leave a message half
sent or half read: the call is cancelled, and its late reply is known by its id and dropped.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import itertools
import logging
import os
import queue
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _messages, _program
from ._errors import InputError, NoAnswer
from ._messages import Array, Message

#: From points [point, input] and partials, each a list of inputs, to derivatives [output, partial, point].
Evaluate = Callable[[Array, Sequence[Sequence[int]]], Array]

#: In seconds. The program starts in under one, but its libraries may lie on a slow network disk.
_TIME_TO_START = 120
#: In seconds: for the files that it may be writing.
_TIME_TO_END = 2
#: Enough for the stack that a crash prints.
_BYTES_OF_LAST_WORDS = 4000

_log = logging.getLogger("pinncheck")


class Handle:
    """Names an object that a child keeps, and releases that when it is collected."""

    def __init__(self, child: Child) -> None:
        self.child = child
        self.number = next(child.numbers)

    def __del__(self) -> None:
        if self.child.is_running:
            self.child.released.append(self.number)


class Child:
    def __init__(self, program: str) -> None:
        #: For requests and for handles.
        self.numbers = itertools.count(1)
        #: The next request takes these along.
        self.released: collections.deque[int] = collections.deque()
        #: The handles of the graphs that were sent last, by their structure.
        self.graphs: dict[object, Handle] = {}
        self.is_running = False
        self._death: str | None = None
        self._last_asked = self._last_answered = 0
        self._incoming: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._errors = tempfile.TemporaryFile(buffering=0)
        # A session of its own keeps the terminal's Ctrl-C away from it.
        self._process = subprocess.Popen(
            [program, "serve"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=_program.environment(),
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self.is_running = True
        for work in (self._read, self._write):
            threading.Thread(target=work, name="pinncheck", daemon=True).start()

    def _read(self) -> None:
        with contextlib.suppress(EOFError, ValueError, TypeError), self._output:
            for message in _messages.read_all(self._output.fileno()):
                if "status" in message.header:
                    self._last_answered = message.header.get("id", 0)
                self._incoming.put(message)
        self._incoming.put(None)

    def _write(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._input:
            while (data := self._outgoing.get()) is not None:
                _messages.write(self._input.fileno(), data)

    def misfit(self) -> str | None:
        """Waits for its greeting. Why it cannot serve, as a clause; None if it can."""
        try:
            greeting = self._incoming.get(timeout=_TIME_TO_START)
        except queue.Empty:
            return "it does not answer"
        if greeting is None or "protocol" not in greeting.header:
            self.stop()
            return "it is too old for 'serve', or fails to start: it " + " ".join(str(self._death).split())
        return _program.misfit(greeting.header)

    def stop(self) -> None:
        """Ends the process, and notes how it has ended."""
        if not self.is_running:
            return
        self.is_running = False
        self.graphs.clear()
        self._outgoing.put(None)
        self._process.terminate()
        try:
            status = self._process.wait(_TIME_TO_END)
        except subprocess.TimeoutExpired:
            self._process.kill()
            status = self._process.wait()
        with self._errors as errors:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _BYTES_OF_LAST_WORDS))
            words = errors.read().decode(errors="replace").strip()
        self._death = f"ended with status {status}" if status >= 0 else f"was ended by {signal.Signals(-status).name}"
        if status == -signal.SIGKILL:
            self._death += ", as when the memory runs out"
        if words:
            self._death += f", and said: {words}"

    def disown(self) -> None:
        """In a forked process. The child ends when the last copy of its pipes is closed."""
        self.is_running = False
        self._death = None
        self._process.returncode = 0
        for stream in (self._input, self._output, self._errors):
            stream.close()

    def has_ended(self) -> bool:
        if self.is_running and self._process.poll() is not None:
            self.stop()
        return not self.is_running

    def is_busy(self) -> bool:
        """As with a request that was cancelled, and has not stopped yet."""
        return self._last_answered < self._last_asked

    def raise_if_died(self) -> None:
        """Only once for each death."""
        if self.has_ended() and self._death is not None:
            death, self._death = self._death, None
            raise NoAnswer(f"The program pinncheck {death.rstrip('.')}. The next call starts it again.")

    def request(
        self,
        header: Mapping[str, Any],
        arrays: Mapping[str, Array] | None = None,
        evaluators: Mapping[int, Evaluate] | None = None,
    ) -> Message:
        """The reply, whatever its status. `evaluators` answer for the networks with these handles."""
        number = next(self.numbers)
        released = [self.released.popleft() for _ in range(len(self.released))]
        given = {key: value for key, value in header.items() if value is not None}
        common = {"id": number, "release": released, "folder": os.getcwd(), "progress": _log.isEnabledFor(logging.INFO)}
        try:
            data = _messages.encode(common | given, arrays or {})
        except (TypeError, ValueError) as error:
            self.released.extend(released)
            raise InputError(f"An option cannot be passed on: {error}. Give finite numbers, and UTF-8 text.") from None
        earlier = self._last_asked
        try:
            self._last_asked = number
            self._outgoing.put(data)
            return self._await_reply(number, evaluators or {})
        except BaseException:
            # A factorisation cannot be cancelled. Who interrupts the wait for one wants it gone.
            if self._last_answered < earlier:
                self.stop()
                self._death = None
            self._outgoing.put(_messages.encode({"id": number, "cancel": True}, {}))
            raise

    def _await_reply(self, number: int, evaluators: Mapping[int, Evaluate]) -> Message:
        while (message := self._incoming.get()) is not None:
            header = message.header
            if header.get("id") != number:
                continue
            if "progress" in header:
                _log.info("%s", header["progress"])
            elif "evaluate" in header:
                values = evaluators[header["evaluate"]](message.arrays["points"], header["partials"])
                self._outgoing.put(_messages.encode({"id": number, "answer": True}, {"values": values}))
            else:
                return message
        self.stop()
        self.raise_if_died()
        raise NoAnswer("The program pinncheck has ended. The next call starts it again.")


def _start() -> Child:
    complaints = []
    for program in _program.candidates():
        try:
            child = Child(program)
        except OSError as error:
            complaints.append(f"{program} cannot be run: {error.strerror}.")
            continue
        misfit: str | None = "it was interrupted"
        try:
            misfit = child.misfit()
        finally:
            if misfit is not None:
                child.stop()
        if misfit is None:
            return child
        complaints.append(f"{program} cannot serve: {misfit.rstrip('.')}.")
    raise NoAnswer(" ".join([*(complaints or ["The program pinncheck was not found."]), _program.HOW_TO_GET_IT]))


_child: Child | None = None
_turn = threading.RLock()
_is_in_call = False


@contextlib.contextmanager
def turn() -> Iterator[Child]:
    """A running child, for one call. Threads take turns."""
    global _child, _is_in_call
    with _turn:
        if _is_in_call:
            raise InputError("The model calls pinncheck while it is being checked. Compute those values beforehand.")
        try:
            _is_in_call = True
            if _child is None or _child.has_ended():
                _child = _start()
            yield _child
        finally:
            _is_in_call = False


def _after_fork() -> None:
    global _child, _turn, _is_in_call
    if _child is not None:
        _child.disown()
    _child, _turn, _is_in_call = None, threading.RLock(), False


@atexit.register
def _at_exit() -> None:
    if _child is not None:
        _child.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

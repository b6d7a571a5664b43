"""Drawing in the background, so that the page stays alive and the last change wins."""

import contextlib
import ctypes
import functools
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator

from workbench.tools.pool import POLL_SECONDS

_STALE_SECONDS = 1.0  # younger work that is no longer wanted may end by itself
_RETRY_SECONDS = 0.1


class Superseded(BaseException):
    """A later change has made this job's work pointless."""


class _Thread(threading.Thread):
    """Before Python 3.13, an interrupt in `join` makes the joined thread pass for ended."""

    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._work, self._has_ended, self._running = work, False, threading.Lock()
        self._running.acquire()

    def run(self) -> None:
        try:
            self._work()
        finally:
            self._has_ended = True
            self._running.release()
            del self._work  # and the results that it holds

    def is_alive(self) -> bool:
        return not self._has_ended

    def join(self, timeout: float | None = None) -> None:
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        while self.is_alive() and (left := end - time.monotonic()) > 0:
            if self._running.acquire(timeout=min(left, POLL_SECONDS)):
                self._running.release()


class Job:
    """The threads that draw one moment of the model."""

    def __init__(self, lock: threading.RLock, subject: object) -> None:
        self.subject, self.started = subject, time.monotonic()
        self.drawn, self.superseded = threading.Event(), threading.Event()
        self.is_stopped = False  # by the user
        self.is_doomed = False  # its interrupt is on the way
        self.errors: list[Exception] = []
        self.threads: list[threading.Thread] = []
        self._interruptible: set[int] = set()
        self._lock = lock

    def fork(self, work: Callable[..., None], *arguments: object) -> threading.Thread:
        thread = _Thread(functools.partial(self._run, work, *arguments))
        thread.start()  # without the lock, for which it would at once have to wait
        with self._lock:
            self.threads.append(thread)
        return thread

    def join(self, *apart: threading.Thread) -> None:
        """Wait for the job's other threads, apart from those."""
        while others := [t for t in self.living() if t not in (threading.current_thread(), *apart)]:
            others[0].join(POLL_SECONDS)

    def living(self) -> list[threading.Thread]:
        with self._lock:
            return [each for each in self.threads if each.is_alive()]

    @contextlib.contextmanager
    def drawing(self) -> Iterator[None]:
        """Widgets are touched only in here: never by a stale job, and never interrupted halfway."""
        with self._lock:
            if self.superseded.is_set():
                raise Superseded
            yield

    def pause(self, seconds: float) -> None:
        """Give the next keystroke a chance before slow work starts."""
        if self.superseded.wait(seconds):
            raise Superseded

    def interrupt(self) -> None:
        """As Interrupt Kernel does for the main thread, which every long job already handles."""
        with self._lock:
            threads = self._interruptible.copy()  # one that starts adds itself without the lock
            importing = set(filter(_is_importing, threads))
            for ident in threads - importing:
                error = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), error)
            self._interruptible -= threads - importing
            if importing:
                _later(_RETRY_SECONDS, self.interrupt)

    def _run(self, work: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(Superseded, KeyboardInterrupt):
            try:
                self._interruptible.add(threading.get_ident())
                work(*arguments)
            except Exception as error:  # in a thread, nobody would see it otherwise
                self.errors.append(error)
            finally:
                with self._lock:
                    self._interruptible.discard(threading.get_ident())


class Jobs:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._running: list[Job] = []

    def start(self, work: Callable[[Job], None], subject: object) -> Job:
        """Earlier jobs draw no more; those on the same subject finish, for their results."""
        job = Job(self.lock, subject)
        with self.lock:
            self._running = [each for each in self._running if each.living()]
            for old in self._running:
                old.superseded.set()
                if old.subject != subject and not old.is_doomed:
                    old.is_doomed = True
                    _later(old.started + _STALE_SECONDS - job.started, old.interrupt)
            self._running.append(job)
            job.fork(work, job)
        return job

    def stop(self) -> None:
        with self.lock:
            for job in self._running:
                job.is_stopped = True
                job.interrupt()

    def wait(self) -> None:
        while running := [each for each in list(self._running) if each.living()]:
            running[0].join()


def _later(seconds: float, call: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, call)
    timer.daemon = True
    timer.start()


def _is_importing(thread: int) -> bool:
    """An extension module that is interrupted as it loads cannot be loaded again."""
    frame = sys._current_frames().get(thread)
    frames = traceback.walk_stack(frame) if frame else ()
    return any("importlib._bootstrap" in each.f_code.co_filename for each, _ in frames)

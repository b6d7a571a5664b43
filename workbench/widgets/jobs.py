"""Drawing in the background, so that the page stays alive and the last change wins."""

import contextlib
import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator

_FIRST_PICTURE_SECONDS = 1.0  # how long a change waits for its first picture
_STALE_SECONDS = 1.0  # younger work that is no longer wanted ends soon enough by itself
_RETRY_SECONDS = 0.1


class Superseded(BaseException):
    """A later change has made this job's work pointless."""


class Job:
    def __init__(self, lock: threading.RLock, subject: object) -> None:
        self.subject = subject
        self.drawn = threading.Event()
        self.superseded = threading.Event()
        self.started = time.monotonic()
        self.thread: threading.Thread | None = None
        self.interruptible = False
        self._lock = lock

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


class Jobs:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._running: list[Job] = []

    def start(self, work: Callable[[Job], None], subject: object) -> None:
        """Earlier jobs draw no more; those on the same subject finish, for their results."""
        job = Job(self.lock, subject)
        job.thread = threading.Thread(target=self._run, args=(job, work), daemon=True)
        with self.lock:
            for old in self._running:
                old.superseded.set()
                if old.subject != subject and time.monotonic() - old.started > _STALE_SECONDS:
                    self._interrupt(old)
            self._running.append(job)
            job.thread.start()
        job.drawn.wait(_FIRST_PICTURE_SECONDS)

    def stop(self) -> None:
        with self.lock:
            for job in self._running:
                self._interrupt(job)

    def wait(self) -> None:
        while running := [job.thread for job in list(self._running) if job.thread]:
            running[0].join(0.05)

    def _run(self, job: Job, work: Callable[[Job], None]) -> None:
        try:
            with contextlib.suppress(Superseded, KeyboardInterrupt):
                job.interruptible = True
                try:
                    work(job)
                finally:
                    with self.lock:
                        job.interruptible = False
        finally:
            job.drawn.set()
            with self.lock:
                self._running.remove(job)

    def _interrupt(self, job: Job) -> None:
        """As Interrupt Kernel does for the main thread, which every long job already handles."""
        with self.lock:
            ident = job.thread.ident if job.thread and job.interruptible else None
            if ident and _is_importing(ident):
                threading.Timer(_RETRY_SECONDS, self._interrupt, [job]).start()
            elif ident:
                job.interruptible = False
                error = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), error)


def _is_importing(thread: int) -> bool:
    """An extension module that is interrupted as it loads cannot be loaded again."""
    frame = sys._current_frames().get(thread)
    frames = traceback.walk_stack(frame) if frame else ()
    return any("importlib._bootstrap" in each.f_code.co_filename for each, _ in frames)

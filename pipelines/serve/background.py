"""Work that is done again in the background whenever the decisions have changed."""

import sys
import threading
import time
import traceback
from collections.abc import Callable

from pipelines._errors import PipelineError

_PAUSE = 2.0  # seconds between a decision and the work, in which more may come


class Repeater:
    def __init__(self, work: Callable[[], None]) -> None:
        self.failure = ""  # of the last try
        self._work, self._lock = work, threading.Lock()
        self._is_wanted = self._is_stopped = False
        self._thread: threading.Thread | None = None

    @property
    def is_busy(self) -> bool:
        return self._thread is not None

    def request(self) -> None:
        with self._lock:
            self._is_wanted = True
            if self._thread is None:
                self._thread = threading.Thread(target=self._repeat, daemon=True)
                self._thread.start()

    def stop(self) -> None:
        self._is_stopped = True

    def _repeat(self) -> None:
        while True:
            with self._lock:
                if self._is_stopped or not self._is_wanted:
                    self._thread = None
                    return
            time.sleep(_PAUSE)
            self._is_wanted, self.failure = False, ""
            try:
                self._work()
            except Exception as error:  # the decisions are safe, and the last model still serves
                self.failure = str(error) or type(error).__name__
                print(error if isinstance(error, PipelineError) else traceback.format_exc(), file=sys.stderr)

"""Keeps what one task leaves behind, an alarm or a thread, from costing the next task its score."""

import _thread
import faulthandler
import signal
import sys
import threading
import traceback

from trainer_client.contract.shipment import is_users_file

# An idle thread rests in one of these functions of the standard library.
_RESTING = {
    ("threading", "wait"),
    ("selectors", "select"),
    ("concurrent.futures.thread", "_worker"),
    ("multiprocessing.connection", "_recv"),
    ("multiprocessing.pool", "_handle_tasks"),
    ("multiprocessing.pool", "_handle_results"),
    ("multiprocessing.pool", "worker"),
}


def cancel_alarms() -> None:
    for timer in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF):
        signal.setitimer(timer, 0)
    faulthandler.cancel_dump_traceback_later()


class Threads:
    """Tells whether a task has left a thread at work. No thread can be stopped, so its child must then be replaced.

    A library's idle thread, such as a pool's worker, does not count. A function that loads a model on first use would
    otherwise load it for every item.
    """

    def __init__(self) -> None:
        self._before = _thread._count()  # A fork keeps the count, though not the threads.

    def any_at_work(self) -> bool:
        if _thread._count() == self._before:
            return False
        if any(isinstance(each, threading.Timer) and not each.finished.is_set() for each in threading.enumerate()):
            return True
        frames = sys._current_frames()
        del frames[_thread.get_ident()]
        return any(
            (top.f_globals.get("__name__"), top.f_code.co_name) not in _RESTING
            or any(is_users_file(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(top))
            for top in frames.values()
        )

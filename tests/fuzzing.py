"""The loop that the fuzzers share."""

import random
import signal
import sys
import time
import traceback


class Stalled(BaseException):
    pass


def fuzz(seconds, seed, *, case, attempt, stall_seconds, is_ours, shown):
    """Attempts cases for that long, prints one for each place that raises or stalls, and exits with 1 if any did.

    A place is the innermost frame whose file `is_ours`.
    """

    def stalled(*_):
        raise Stalled

    signal.signal(signal.SIGVTALRM, stalled)
    chance, deadline, count, found = random.Random(seed), time.monotonic() + seconds, 0, set()
    while time.monotonic() < deadline:
        count += 1
        given = case(chance)
        signal.setitimer(signal.ITIMER_VIRTUAL, stall_seconds)
        try:
            attempt(*given)
        except (Exception, Stalled) as error:
            frame = [frame for frame in traceback.extract_tb(error.__traceback__) if is_ours(frame.filename)][-1]
            if (place := f"{type(error).__name__} at {frame.name}:{frame.lineno}") not in found:
                found.add(place)
                print(place, shown(*given), flush=True)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{count:,} cases, {len(found)} faults")
    sys.exit(bool(found))

"""Runs in a jail, for the tests that use one without a service."""

import sys
import traceback


def run():
    try:
        exec(sys.stdin.read(), {"__name__": "__main__"})
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()

"""Runs the `code` reward.

    server            grader, one per CPU worker            jails
    runner  ------>   worker, which serves `grader`  --->   the program                 inside.stdin, calls, host
    processes         It holds the expected values,  --->   the tests' code, if any     inside.asserts, pytest_file
                      and it alone decides what passed.     (they call across through inside.stubs)

The jails import this file, so it imports nothing.
"""

"""Runs the `code` reward.

server             grader, one per CPU worker                  jails (`rewardd.harness`)
runner             `serving` gives each request a thread.
turns   <------>   `pacing` says when a turn is used up.       the program
processes          `preflight` proves a problem, once.  --->   the tests' code, if any
                   `grader` holds the expected values,         a checker, if any
                   and it alone decides what passed.
"""

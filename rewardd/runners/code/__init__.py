"""Runs the `code` reward.

server             grader, one per CPU worker                  jails (`rewardd.harness`)
runner             `serving` gives each request a thread.
turns   <------>   `pacing` says when a turn is used up.       the program
processes          `preflight` proves a problem, once.  --->   the tests' code, if any
                   `*_tests` hold the expected values,         a checker, if any
                   and they alone decide what passed.
"""

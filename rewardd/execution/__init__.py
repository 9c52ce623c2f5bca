"""Runs a policy's code during a rollout, in the jail, on the workers that the rewards use.

    event loop                              a thread for each program        jail
    executor  takes a turn (`pacing`)  -->  programs  watches the child  --> cells, or a native program
    sessions  keeps idle interpreters

The jail's fork servers import this file, so it imports nothing.
"""

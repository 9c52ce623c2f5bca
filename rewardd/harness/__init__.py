"""What runs in the jails when a program in Python is tested. A program in C++ needs none of it.

    the kind of test        its entry                       beside it
    standard input          stdin
    calls                   calls
    asserts, a script       asserts      } both through     apart: the program is in `apart.host`, in another process
    a pytest file           pytest_file  } `tester`         together: the program is in this process
                                                            dry_run: there is no program

Nothing that runs beside a program is trusted, since the program can rewrite it. The harness imports nothing from the
rest of rewardd, so that the fork servers stay small.
"""

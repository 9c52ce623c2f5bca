"""Lets test code use a program that is in another process.

`stubs` is the tests' end and `host` is the program's. `link` carries their requests, and `crossing` their values.
"""

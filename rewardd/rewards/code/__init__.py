"""The pure parts of the `code` reward. Nothing here runs a program.

`datasets` reads a row's columns into a `problem.Problem`, `fences` finds the program in a reply, `compare` says
whether what it gave is what was expected, and `outcome` turns a verdict into a result.
"""

"""The pure parts of the `code` reward. Nothing here runs a program.

`datasets` reads a row's columns into a `problem.Problem`, and `fences` finds the program in a reply. `apart` decides
whether test code can run in a process of its own, and `together` rewrites it to run in the program's. `compare` says
whether what a program gave is what was expected, and `outcome` turns a verdict into a result.
"""

"""The server's handles: on a child, on all the children of one process, and on the fork server that runs a program."""

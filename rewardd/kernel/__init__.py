"""What the sandbox and the jail both ask of Linux. Each of them decides for itself what to allow.

A jail's fork server imports `folders`, `libc`, `landlock` and `mounts`, and every program inherits what it has
imported. So those four import very little.
"""

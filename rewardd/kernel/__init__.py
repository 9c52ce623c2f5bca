"""What the sandbox and the jail both ask of Linux. Each of them decides for itself what to allow.

A jail's fork server imports `libc`, `landlock` and `mounts`, and every program inherits what it has imported. So those
three import only `ctypes`, `os` and `sys`.
"""

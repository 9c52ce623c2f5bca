"""Runs Python functions in the sandbox: the built-in rewards, plugins, and functions shipped by `sandboxed`."""

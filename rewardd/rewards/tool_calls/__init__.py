"""The `tool_calls` reward.

calls     A call, and its shapes as JSON.
syntaxes  Reads the calls of a reply, in each model family's syntax, with `notation` for values that are not JSON.
golds     Reads the gold's calls, and tells which calls meet one.
"""

"""Tells people what was scored: metrics, warnings, the log of verdicts, reports and the status page."""

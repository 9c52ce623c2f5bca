"""Runs a service as a process: as an embedded sidecar, beside a command, or on the nodes of a Ray cluster."""

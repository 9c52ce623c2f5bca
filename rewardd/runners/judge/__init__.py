"""Asks model judges, from the server's event loop, so that waiting for one holds no CPU worker.

entry     A judge's entry in the configuration.
endpoint  One request, and what its response means. Only this and the entry know the address and the key.
inquiry   The questions of one batch: turns, retries and deadlines.
runner    Has the sandbox find each answer, and turns the judge's replies into results.
"""

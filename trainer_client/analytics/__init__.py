"""Counts results, and finds what is wrong with a training signal. A rank and the service both use it."""

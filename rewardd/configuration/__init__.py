"""Reads the configuration file, which names combinations of rewards, judges and plugins."""

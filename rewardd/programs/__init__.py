"""Joins rewards to the sandbox: the built-in ones, plugins and shipped functions, each as a program for a keeper."""

"""A reward of a user's own, with two bugs that a policy will find. In a trainer's process, either ends the job."""

import ctypes
import re


def is_sentence(completion: str) -> float:
    if "\0" in completion:
        ctypes.string_at(0)  # This stands for a C library that trips over the text.
    return float(bool(re.fullmatch(r"(\w+ ?)+\.", completion)))  # A long word without a full stop takes for ever.

"""Reads tokens and certificates, in the same way for the client and the server."""

import os
from pathlib import Path

from ..contract.errors import AccessError


def read_named_file(setting: str, path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise AccessError(f"Cannot read {path}: {error}. Correct {setting}.") from None


def find_token(given: str | None = None, file: Path | None = None) -> str:
    """The token that is given, or in the file, or in the environment. It is empty if there is none."""
    token = given or ("" if file else os.environ.get("REWARDD_TOKEN", "").strip())
    path = file or os.environ.get("REWARDD_TOKEN_FILE")
    if not token and path and not (token := read_named_file("--token-file or REWARDD_TOKEN_FILE", path)):
        raise AccessError(f"{path} is empty. Write a token to it: openssl rand -hex 32")
    if not (token.isascii() and token.isprintable()):
        raise AccessError("The token must be one line of printable ASCII. Make one with: openssl rand -hex 32")
    return token

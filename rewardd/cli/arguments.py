"""Tells paths from specs, since `score` and `check` take both `a.jsonl b.jsonl` and `--reward accuracy format`."""

from pathlib import Path

from trainer_client.contract.spec import NAME

from ..files.reading import SUFFIXES, format_of


def paths_and_specs(words: list[str], rewards: list[str] | None) -> tuple[list[Path], list[str]]:
    """The first word is always a path."""
    specs = [word for word in words[1:] if _is_spec(word)]
    paths = [words[0], *(word for word in words[1:] if word not in specs)]
    return list(map(Path, paths)), [*(rewards or ()), *specs]


def _is_spec(word: str) -> bool:
    name, has_options, _ = word.partition(":")
    if not NAME.fullmatch(name.strip()) or (format_of(Path(word)) in SUFFIXES and not has_options):
        return False
    if "=" in word or not Path(word).exists():
        return True
    from ..rewards.table import REWARDS

    return word in REWARDS  # A folder named `code` must be given as `./code`.

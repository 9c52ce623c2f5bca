"""Names the package that tests or a program need and the jail lacks."""

import re
import sys
from collections.abc import Collection, Iterable

from ..definition import Unusable

# `--packages` takes a distribution's name, which is not always its module's.
_DISTRIBUTIONS = {
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "mpl_toolkits": "matplotlib",
    "PIL": "pillow",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
_NOT_FOUND = re.compile(r"ModuleNotFoundError: No module named '([A-Za-z]\w{0,60})[.']", re.ASCII)


class LacksPackage(Unusable):
    """The tests import packages that the jail has not been granted."""

    def __init__(self, packages: list[str]) -> None:
        self.package = packages[0]
        super().__init__(f"the tests need {', '.join(packages)}, which the jail lacks. {grant(*packages)}")


def grant(*packages: str) -> str:
    return f"Install it, and start the service with --packages {','.join(packages)}."


def require_packages(modules: Iterable[str], importable: Collection[str]) -> None:
    if lacking := _lacking(modules, importable):
        raise LacksPackage(lacking)


def package_in_failure(detail: str, importable: Collection[str]) -> str | None:
    """The program chooses the text, so the name is good only for a warning."""
    return next(iter(_lacking(_NOT_FOUND.findall(detail), importable)), None)


def _lacking(modules: Iterable[str], importable: Collection[str]) -> list[str]:
    tops = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"solution", *importable}
    return sorted({_DISTRIBUTIONS.get(name, name) for name in tops})

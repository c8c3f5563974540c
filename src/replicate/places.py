"""Where the book's sources and the user's cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent
PROJECT_FILE = "replicate.toml"


def content_root() -> Path:
    """The folder that holds ``book/``, ``papers/``, ``data/`` and ``_config.yml``."""
    in_wheel = PACKAGE / "_content"
    return in_wheel if in_wheel.is_dir() else PACKAGE.parents[1]


def project_root() -> Path | None:
    """The folder from `replicate new` that we are in, if any. It has the same layout."""
    told = os.environ.get("REPLICATE_PROJECT")
    places = [Path(told).resolve()] if told else [Path.cwd(), *Path.cwd().parents]
    return next((place for place in places if (place / PROJECT_FILE).is_file()), None)


def book_root() -> Path:
    """Of the book at hand: a reader's own, or else ours."""
    return project_root() or content_root()


def book_folders() -> list[Path]:
    """Where pages come from. A reader's are laid over ours."""
    return [root / "book" for root in dict.fromkeys([content_root(), book_root()])]


def cache_root() -> Path:
    """Downloads, compiled kernels and finished runs. Deleting it loses only time."""
    chosen = os.environ.get("REPLICATE_CACHE") or user_cache_path("forecast-replications")
    return Path(chosen).expanduser().resolve()

"""A reader's own book: `replicate new`, and the pages that it borrows from ours."""

import re
import shutil
import tomllib
from html import escape
from pathlib import Path
from typing import Any

import yaml

from replicate.errors import ReplicateError
from replicate.outputs import Folder
from replicate.places import PACKAGE, PROJECT_FILE, content_root, project_root
from replicate.prices.sample import sample_prices
from replicate.studies.paper import all_papers, our_papers

EXAMPLE = "average"
BORROWED = ("index.md", "method.md", "references.md", "references.bib", "_static")
_UNWANTED = shutil.ignore_patterns(".*", "__pycache__", "_build", "*.ipynb")


def create(folder: Path, slug: str = EXAMPLE) -> list[Path]:
    """Write a working example of a paper, unless any of its files is there."""
    taken = [*our_papers(), "comparison", *(Path(name).stem for name in BORROWED)]
    if not re.fullmatch(r"[a-z][a-z0-9]*", slug) or slug in taken:
        raise ReplicateError(
            f"a slug is lower-case letters and digits, and none of {', '.join(taken[:-2])}"
        )
    example = content_root() / "book" / "examples" / "sixth"
    places = {
        "paper.toml": f"papers/{slug}/paper.toml",
        "method.py": f"papers/{slug}/method.py",
        "experiments.py": f"papers/{slug}/experiments.py",
        "chapter.md": f"book/{slug}.md",
    }
    texts = {
        place: re.sub(
            rf'\b{EXAMPLE}(?=[-_]\d|")', slug, (example / name).read_text(encoding="utf-8")
        )
        for name, place in places.items()
    }
    own_file = 'files = { "prices.csv" = "NASDAQ" }  # path from here = name in the book'
    texts[places["paper.toml"]] = re.sub(r"(?m)^series = .*", own_file, texts[places["paper.toml"]])
    texts[f"papers/{slug}/prices.csv"] = sample_prices("NASDAQ").to_csv(lineterminator="\n")
    shared = {
        PROJECT_FILE: 'title = "A replication"\nauthor = ""\n',
        "book/references.bib": "@misc{madeup, title = {A made-up paper}}\n",
    }
    if folder.exists() and not folder.is_dir():
        raise ReplicateError(f"{folder} is a file; name a folder")
    for name in texts:
        if (folder / name).exists():
            raise ReplicateError(
                f"{folder / name} is already there; choose another folder or --slug"
            )
    made = [n for n, text in (texts | shared).items() if Folder(folder).create(n, text.encode())]
    return [folder / name for name in made]


def _config() -> dict[str, Any]:
    config = yaml.safe_load((content_root() / "_config.yml").read_bytes())
    if root := project_root():
        try:
            own = tomllib.loads((root / PROJECT_FILE).read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise ReplicateError(f"{root / PROJECT_FILE}: {error}") from None
        config |= {
            name: escape(str(own.get(name, "")), quote=False) for name in ("title", "author")
        }
    return config


def title() -> str:
    return str(_config()["title"])


def gather(source: Path) -> None:
    """Put together the pages, the contents and the settings of the book at hand."""
    ours, root = content_root() / "book", project_root()
    shutil.copytree(ours, source, ignore=_UNWANTED, copy_function=shutil.copyfile)
    for shared in ("narrow.js", "exhibits.css"):
        shutil.copyfile(PACKAGE / "report" / shared, source / "_static" / shared)
    (source / "_config.yml").write_text(yaml.safe_dump(_config()), encoding="utf-8")
    if root is None:
        return
    for path in source.iterdir():
        if path.name not in (*BORROWED, "_config.yml"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(root / "book", source, ignore=_UNWANTED, dirs_exist_ok=True)
    entries = [
        path.read_text(encoding="utf-8-sig")
        for path in (ours / "references.bib", *root.glob("book/*.bib"))
    ]
    (source / "references.bib").write_text("\n".join(entries), encoding="utf-8")
    if not (source / "_toc.yml").exists():
        others = sorted({path.stem for path in source.glob("*.md")} - {"index", "references"})
        names = dict.fromkeys(["method", *all_papers(), *others, "references"])
        contents = {"format": "jb-book", "root": "index", "chapters": [{"file": n} for n in names]}
        (source / "_toc.yml").write_text(yaml.safe_dump(contents), encoding="utf-8")

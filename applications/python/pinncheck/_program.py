"""Where the program `pinncheck` is, and the environment that it runs in."""

from __future__ import annotations

import importlib.metadata
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

VERSION = "0.2.0"
PROTOCOL = 1

HOW_TO_GET_IT = (
    "Install the pinncheck .deb, or run scripts/build in its checkout; PINNCHECK_PROGRAM can name the program's file."
)


def _source_of_installation() -> Path | None:
    """The folder or the local repository that pip has installed the package from (PEP 610)."""
    try:
        record = importlib.metadata.distribution("pinncheck").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        return None
    url = urlparse(json.loads(record)["url"] if record else "")
    return Path(unquote(url.path)) if url.scheme == "file" else None


def candidates() -> Iterator[str]:
    """The programs to try, the best first. One that the user has named is the only one."""
    if named := os.environ.get("PINNCHECK_PROGRAM"):
        yield named
        return
    # The package lies in CHECKOUT/applications/python or in PREFIX/lib/python3/dist-packages.
    folder = Path(__file__).resolve().parent.parent
    places: list[Path | str | None] = []
    if folder.match("applications/python"):
        places.append(folder.parents[1] / "build/bin/pinncheck")
    if folder.match("lib/python3/dist-packages"):
        places.append(folder.parents[2] / "bin/pinncheck")
    places.append(shutil.which("pinncheck"))
    if source := _source_of_installation():
        places.append(source / "build/bin/pinncheck")
    yield from dict.fromkeys(str(place) for place in places if place and os.path.isfile(place))


def misfit(greeting: Mapping[str, Any]) -> str | None:
    """Why the program that has sent this greeting cannot serve, as a clause. A newer one keeps the old requests."""

    def release(version: str) -> list[int]:
        return [int(part) for part in version.split(".")[:2]]

    if greeting["protocol"] == PROTOCOL and release(greeting["pinncheck"]) >= release(VERSION):
        return None
    return f"it has version {greeting['pinncheck']}, which does not fit this package's {VERSION}"


def environment() -> dict[str, str]:
    """This process's, less the libraries of a conda environment: those would replace the program's own."""
    variables = dict(os.environ)
    prefixes = [prefix for prefix in (sys.prefix, sys.base_prefix) if Path(prefix, "conda-meta").is_dir()]
    for name in ("LD_LIBRARY_PATH", "LD_PRELOAD"):
        if name in variables:
            entries = variables[name].split(":")
            kept = [entry for entry in entries if not any(Path(entry).is_relative_to(prefix) for prefix in prefixes)]
            variables[name] = ":".join(kept)
    return variables

"""The layout of INCEpTION's export: annotation/DOCUMENT/USER.tsv, and curation/DOCUMENT/CURATION_USER.tsv."""

import os
import re

from shardtag.storage.remote import FileInfo

_CURATED = re.compile(r"(^|/)(CURATION_USER\.[^/]*|(curation|curated|gold)/[^/]*)$", re.IGNORECASE)
_PROJECT = re.compile(r"(.*/|)exportedproject\d*\.json")


def is_curated(path: str) -> bool:
    """Say whether a file is the ground truth, by its name or its folder's, whatever its format."""
    return bool(_CURATED.search(path))


def is_initial(path: str) -> bool:
    """Say whether a file is the document as it was imported, with any pre-annotations."""
    return os.path.basename(path).startswith("INITIAL_CAS.")


def without_project_files(found: list[FileInfo]) -> list[FileInfo]:
    """Leave out what a whole project has besides its annotations: its settings, sources, logs and serialized copies."""
    roots = tuple(project[1] for file in found if (project := _PROJECT.fullmatch(file.uri)))
    folders = tuple(root + folder for root in roots for folder in ("annotation/", "curation/"))
    if not any(file.uri.startswith(folders) for file in found):
        return found
    return [file for file in found if file.uri.startswith(folders) or not file.uri.startswith(roots)]

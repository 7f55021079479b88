"""Jobs over users' files. The input is a manifest that lists the files, and each mapper opens its own.

So no sentence is cut in two, every encoding works, and a fault is reported with its true line.
"""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from shardtag.corpus.io.layout import Layout
from shardtag.corpus.io.sources import Source, source_at
from shardtag.jobs.worker.job import Job
from shardtag.jobs.worker.wire import Record
from shardtag.storage.files import Files

_SAID = ("text_field", "span_field", "offsets", "entity_tags", "verdicts")


def manifest_record(index: int, source: Source, location: str) -> Record:
    """Return a Source in the form in which it travels to a mapper, which can read the file at `location`."""
    reading = [source.encoding, source.format, asdict(source.layout), {name: getattr(source, name) for name in _SAID}]
    entry: dict[str, Any] = {"name": source.name, "location": location, "place": source.place, "reading": reading}
    if source.standoff:  # one document's annotation is small
        entry["standoff"] = source.standoff()
    return f"{index:09d}", entry


def manifest_source(entry: dict[str, Any], files: Files) -> Source:
    encoding, format, layout, said = entry["reading"]
    source = source_at(files, entry["location"], encoding, format)
    # A mapper that runs again must cut the same blocks, since some reducers may have those of its first run.
    source = replace(source, steady=True, place=tuple(entry["place"]))
    if "standoff" in entry:
        source = replace(source, standoff=lambda: entry["standoff"])
    return replace(source, name=entry["name"], layout=Layout(**layout), **said)


class ManifestJob(Job):
    def map_source(self, index: str, source: Source) -> Iterator[Record]:
        """Map one file. `index` is a key that sorts as the files do."""
        raise NotImplementedError

    def hadoop_input_format(self) -> str | None:
        # One mapper a line. The other runners split the manifest well enough, and would warn.
        return "org.apache.hadoop.mapred.lib.NLineInputFormat" if self.options.runner in ("hadoop", "emr") else None

    def map_all(self, records: Iterator[Record]) -> Iterator[Record]:
        files = Files()
        for index, entry in records:
            yield from self.map_source(index, manifest_source(entry, files))

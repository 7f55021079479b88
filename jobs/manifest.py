"""Jobs over users' files. The input lists the files, and each mapper opens its own.

So no sentence is cut in two, every encoding works, and a fault is reported with its true line.
"""

from collections.abc import Iterator
from dataclasses import replace

from shardtag.corpus.sources import Source, source_at
from shardtag.jobs.base import Job
from shardtag.jobs.wire import Record
from shardtag.storage.files import Files


def manifest_entry(index: int, source: Source, location: str) -> Record:
    return f"{index:09d}", [source.name, location, source.encoding, source.format, source.place]


class ManifestJob(Job):
    def map_source(self, index: str, source: Source) -> Iterator[Record]:
        """`index` sorts as the files do."""
        raise NotImplementedError

    def hadoop_input_format(self) -> str | None:
        # One mapper a line. The other runners split the manifest well enough, and would warn.
        return "org.apache.hadoop.mapred.lib.NLineInputFormat" if self.options.runner in ("hadoop", "emr") else None

    def map_all(self, records: Iterator[Record]) -> Iterator[Record]:
        files = Files()
        for index, (name, location, encoding, format, place) in records:
            source = replace(source_at(files, location, encoding, format), name=name, place=tuple(place))
            yield from self.map_source(index, source)

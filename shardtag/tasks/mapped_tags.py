"""Refusing a mapping of tags to entity types that names a tag which the corpus lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shardtag.corpus.batch import TAG
from shardtag.corpus.io.sources import Block, Source
from shardtag.corpus.readers.bad_records import leniently
from shardtag.corpus.readers.base import Reader
from shardtag.corpus.readers.opening import open_source, read_gold
from shardtag.corpus.schema import Schema
from shardtag.errors import ShardtagError, option
from shardtag.text.numbering import numbered

MOST_LISTED = 60  # tags


def with_tags_found(sources: Sequence[Source], schema: Schema) -> list[Source]:
    """Return sources that can be read again. They are read only until each mapped tag has come, in any of them."""
    sources = [source.rereadable() if source.entity_tags else source for source in sources]
    mapped = [source for source in sources if source.entity_tags]
    wanted = dict.fromkeys(tag for source in mapped for tag in source.entity_tags or ())
    found: set[str] = set()
    for tags in (tags for source in mapped for tags in _tags_in(source, schema)):
        found |= tags
        if found >= wanted.keys():
            return sources
    if not found:  # whoever reads the files says why they have no sentences
        return sources
    missing = " or ".join(repr(tag) for tag in wanted if tag not in found)
    files = mapped[0].name + " and the other files" * (len(mapped) > 1)
    listed = " ".join(sorted(found)[:MOST_LISTED]) + " ..." * (len(found) > MOST_LISTED)
    cause = f"no word has the tag {missing} in {files}"
    raise ShardtagError(f"{option('entity_tags')}: {cause}; the tags are {listed:.400}")


def _tags_in(source: Source, schema: Schema) -> Iterator[set[str]]:
    """Yield the tags of each block. Bad records are left to whoever reads the file."""

    def tags_of(block: Block, reader: Reader) -> set[str]:
        tags, _ = numbered(read_gold(block, replace(reader, entity_tags=None), schema).layers[TAG], 0)
        return {*tags, *(compound.tag for sentence in reader.compounds(block) for compound in sentence)}

    reader, blocks = open_source(replace(source, lenient=True), schema)
    for block in blocks:
        yield leniently(tags_of, block, reader)[0]

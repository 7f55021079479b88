"""A small component, which tags every web address as URL, and the task that has it after a tagger.

To offer it as `shardtag train links`, put it where Python finds it, and add one line to TASKS in tasks/registry.py:

    "links": "link_component:Links",
"""

from functools import cached_property

from shardtag.corpus.cells import Cells
from shardtag.corpus.document import TAG, Document
from shardtag.tasks.component import Annotator, Component
from shardtag.tasks.label.task import Label
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Stage, Tables


class LinkTagger(Component, Annotator):
    """It has nothing to learn, so it is its own annotator."""

    name = "links"
    writes = (TAG,)

    def encode(self, gold: Document) -> Chunk:
        return {}

    def stages(self) -> list[Stage]:
        return []

    def annotator(self, tables: Tables, settings: Settings) -> Annotator:
        return self

    def annotate(self, document: Document) -> Document:
        tags = [["URL" if "://" in token.text else token.tag or "" for token in row] for row in document.tokens()]
        return document.with_layers(tag=Cells.of_columns(tags))


class Links(Label):
    @cached_property
    def components(self) -> list[Component]:
        return [*super().components, LinkTagger()]

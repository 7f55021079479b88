"""The flags that several commands have, and the reading of the files that they name."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from typing import Any

from shardtag.components.options import COLUMNS
from shardtag.components.settings import Settings
from shardtag.corpus.exports.offsets import MODIFIERS, UNITS
from shardtag.corpus.io.sources import Source, find_sources
from shardtag.corpus.lines import LINES
from shardtag.corpus.readers.entity_tags import parse_entity_tags
from shardtag.corpus.readers.registry import READERS
from shardtag.inputs import layout_of, read_word_list
from shardtag.storage.files import Files
from shardtag.tasks.model import StoredModel
from shardtag.tasks.registry import TASKS
from shardtag.teachers.loading import read_model


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


TEACHERS = "hf:NAME, spacy:NAME or python:module:function"

# Keywords for `add_argument`.
COUNT: dict[str, Any] = {"type": _count, "metavar": "N"}
FILE_LIST: dict[str, Any] = {"action": "append", "default": [], "metavar": "FILE"}
GOLD_TAGS: dict[str, Any] = {"action": "store_true", "help": "parse: use the file's own tags and morphology"}
THRESHOLD: dict[str, Any] = {"type": float, "metavar": "P", "help": "entities down to this probability"}
COLUMN: dict[str, Any] = {
    "type": str.lower,
    "choices": COLUMNS,
    "metavar": "NAME",
    "help": "the tags' column in CoNLL-U (default: upos)",
}


def add_input_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("--format", choices=READERS, metavar="NAME", help=f"{' | '.join(READERS)} (default: recognised)")
    add("--encoding", metavar="NAME", help="default: utf-8, or what a byte order mark says")
    add("--word-column", metavar="C", help="a number from 1, or a header's or a field's name (default: recognised)")
    add("--label-column", metavar="C", help="likewise, or in CoNLL-U, misc:KEY")
    add("--labels", metavar="FILE", help="the names of numbered labels, one a line, from 0 on")


def add_export_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "exports", "Of texts with spans, for ner. By default, each is recognised."
    ).add_argument
    add("--text-field", metavar="NAME", help="the field that has the text")
    add("--span-field", metavar="NAME", help="the field that has its spans")
    add("--offsets", metavar="UNIT", help=f"{' | '.join(UNITS)}, and after commas, any of {', '.join(MODIFIERS)}")
    parser.add_argument("--entity-tags", metavar="MAP", help="ner: read tags as entities, as in nr=PER,ns=LOC,nt=ORG")


def add_settings_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--dict", **FILE_LIST, dest="dictionary_files", help="words to keep whole, as jieba or HanLP lists them")
    add_hint_flags(parser)
    add("--gold-tags", **GOLD_TAGS)
    add("--lines", choices=LINES, help="a line is a text; a sentence; part of a paragraph; a tokenised sentence")


def add_task_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--task", choices=TASKS, help="of a teacher (default: as its answers show)")


def add_hint_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--hints", **FILE_LIST, dest="hint_files", help="words or names that are evidence, in the format of --dict")
    add("--dict-encoding", metavar="NAME", help="of word lists (default: utf-8)")


def find_inputs(patterns: list[str], files: Files, arguments: Namespace) -> list[Source]:
    layout = layout_of(arguments.word_column, arguments.label_column, arguments.labels, files)
    said = {name: getattr(arguments, name, None) for name in ("text_field", "span_field", "offsets")}
    said["entity_tags"] = parse_entity_tags(getattr(arguments, "entity_tags", None))
    return find_sources(files, patterns, arguments.encoding, arguments.format, layout=layout, **said)


def settings_of(arguments: Namespace, files: Files, **overrides: Any) -> Settings:
    """Return the settings that a command has flags for, with the word lists read from their files."""
    flags = vars(arguments)
    given = {field.name: flags[field.name] for field in fields(Settings) if field.name in flags}
    for name, flag in (("dictionary", "dictionary_files"), ("hints", "hint_files"), ("vocabulary", "vocabulary_files")):
        given[name] = [read_word_list(files, path, arguments.dict_encoding) for path in flags.get(flag, ())]
    return Settings(**(given | overrides))


def load_model(path: str, files: Files, settings: Settings | None = None) -> StoredModel:
    return StoredModel.unpack(read_model(path, files), path, settings)

"""What a task supplies. The learner, the jobs and the driver know no task by name."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from shardtag.corpus.cells import Cells
from shardtag.corpus.conllu import FIELDS
from shardtag.corpus.faults import Bad, Result, leniently
from shardtag.corpus.formats import looks_annotated, open_records
from shardtag.corpus.records import looks_like_records
from shardtag.corpus.scores import Counts, Scores
from shardtag.corpus.sources import Block, Source
from shardtag.errors import ShardtagError
from shardtag.features.template import parse_template
from shardtag.tasks.options import Options
from shardtag.tasks.predictor import Calibration, Predictor
from shardtag.tasks.settings import Settings
from shardtag.tasks.stages import Chunk, Stage, Tables, Train, with_vocabulary

log = logging.getLogger(__name__)

Inventory = dict[str, Any]  # what a task keeps of the corpus besides weights: its labels, above all


class Task(ABC):
    """Reading needs only the options. Everything else needs the inventory that `take_stock` gave."""

    defaults: ClassVar[dict[str, Any]]
    default_templates: ClassVar[tuple[str, ...]]  # files, to be joined
    gold_formats: ClassVar[tuple[str, ...]]
    input_formats: ClassVar[tuple[str, ...]]
    settings_used: ClassVar[tuple[str, ...]] = ()  # besides those of every task
    answer_columns: ClassVar[dict[str, int]] = {"label": -1}  # of an example, for `shardtag check` to count
    usual_calibration: ClassVar[Calibration]  # for a model that had no dev data

    def __init__(self, options: Options, inventory: Inventory | None = None, settings: Settings | None = None) -> None:
        self.options = options
        self.inventory = inventory or {}
        self.settings = settings or Settings(gold_tags=options.gold_tags)
        self.check_options()
        self.check_settings()

    @classmethod
    def check_template(cls, text: str, source: str) -> None:
        """Refuse what can be refused without the data."""
        parse_template(text, source=source)

    def check_options(self) -> None:
        if self.options.merge or self.options.gold_tags:
            raise ShardtagError(f"--{'merge' if self.options.merge else 'gold-tags'} is for the task parse")

    def check_settings(self) -> None:
        for name, value in vars(self.settings).items():
            if value and name not in ("output", "nbest", "probabilities", "max_bad", *self.settings_used):
                flag = "dict" if name == "dictionary" else name.replace("_", "-")
                raise ShardtagError(f"--{flag} is not for a {self.options.task} model")

    def open(self, source: Source, gold: bool) -> tuple[str, Iterator[Block]]:
        """The format and the blocks of a file with answers, or of one to predict."""
        formats = (*(self.gold_formats if gold else self.input_formats), "jsonl")
        if source.format not in (None, *formats):
            raise ShardtagError(f"{self.options.task} reads {', '.join(formats)} here, not --format {source.format}")
        guessed, source = not source.format, replace(source, lenient=self.settings.max_bad > 0)
        if formats == ("text", "jsonl"):
            source = replace(source, format=source.format or "text")
        # Text to predict may look like anything, so there, records need --format.
        format, blocks = open_records(
            source, lambda lines: "jsonl" if gold and looks_like_records(lines) else self.recognise(lines, gold)
        )
        return format, map(_warned_if_annotated, blocks) if guessed and format == "text" else blocks

    def skipping_bad(self, apply: Callable[[Block, str], Result], block: Block, format: str) -> tuple[Result, Bad]:
        """A result for one of the blocks that `open` gave. Without --max-bad, the first fault is an error."""
        return leniently(apply, block, format) if self.settings.max_bad else (apply(block, format), [])

    @abstractmethod
    def recognise(self, sample: list[str], gold: bool) -> str:
        """The format of a file that starts with these lines."""

    @abstractmethod
    def read(self, block: Block, format: str) -> Cells:
        """The examples in a block with answers. A bad one raises DataError."""

    def column_for(self, formats: dict[str, str]) -> str:
        """The column of CoNLL-U that labels learnt from these formats belong in."""
        return self.options.column or ("upos" if "conllu" in formats else "xpos")

    def conllu_column(self) -> int:
        """The field of CoNLL-U that a tagger's labels are in."""
        return FIELDS.index(self.options.column or self.inventory.get("column", "upos"))

    def texts(self, examples: Cells) -> Sequence[Sequence[str]]:
        """What an output must not change of each: its tokens, or its characters."""
        return examples.column(0)

    @abstractmethod
    def count_labels(self, examples: Cells) -> Counter[str]: ...

    @abstractmethod
    def take_stock(self, labels: Counter[str], formats: dict[str, str]) -> Inventory:
        """The inventory of a corpus with these labels. `formats` has the first file of each format."""

    @abstractmethod
    def widened(self, earlier: Inventory, fresh: Inventory) -> Inventory:
        """The inventory of a model that goes on learning, from a corpus whose own would be `fresh`."""

    @property
    def calibration(self) -> Calibration:
        found = Calibration(**self.inventory.get("calibration", self.usual_calibration._asdict()))
        if not (1e-4 < found.temperature < 1e4 and 0 <= found.ceiling <= 1):
            raise ValueError("the calibration is out of range")
        return found

    @abstractmethod
    def encode(self, examples: Cells) -> Chunk: ...

    @abstractmethod
    def stages(self) -> list[Stage]:
        """The last one trains."""

    def plan(self) -> list[Stage]:
        """The stages, with those that the options add."""
        plan: list[Stage] = []
        for stage in self.stages():
            if isinstance(stage, Train) and self.options.min_count > 1:
                plan += with_vocabulary(stage, self.options.min_count)
            else:
                plan.append(stage)
        return plan

    @abstractmethod
    def predictor(self, tables: Tables) -> Predictor: ...

    @abstractmethod
    def compare(self, gold: Cells, predicted: Cells, tables: Tables) -> Counts:
        """Of examples, it reads only the words and the answers. `tables` are those of a model, if there is one."""

    @abstractmethod
    def scores(self, counts: Counts) -> Scores: ...

    @property
    @abstractmethod
    def headline(self) -> str:
        """The score by which the best epoch is chosen."""


def _warned_if_annotated(block: Block) -> Block:
    if block.first_line == 1 and looks_annotated(block.text[:2000].splitlines()):
        advice = "to score a model, use eval; between models, use --output conllu; or name the --format"
        log.warning("%s seems to hold answers, but is read as plain text: %s", block.source, advice)
    return block

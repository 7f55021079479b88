"""Reading files with answers: their examples are validated, counted and packed."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from shardtag.corpus.cells import Cells
from shardtag.corpus.faults import check_count, reported
from shardtag.corpus.packing import pack_sentences, unpack_sentences
from shardtag.corpus.sources import Source
from shardtag.errors import ShardtagError
from shardtag.tasks.stats import CorpusStats, FileStats
from shardtag.tasks.task import Task


def read_packed(task: Task, sources: Iterable[Source], stats: CorpusStats) -> Iterator[list[bytes]]:
    """The packed examples of each block of some files. They are added to `stats` on the way."""
    for source in sources:
        before = stats.examples
        format, blocks = task.open(source, gold=True)
        for block in blocks:
            examples, bad = task.skipping_bad(task.read, block, format)
            stats.bad += bad
            check_count(stats.bad, task.settings.max_bad)
            packed = pack_sentences(examples)
            stats.add(CorpusStats.of(packed, examples.tokens, task.count_labels(examples)))
            yield packed
        stats.files.append(FileStats(source.name, format.name, format.inputs, stats.examples - before))


def read_examples(task: Task, sources: Sequence[Source], quietly: bool = False) -> tuple[Cells, CorpusStats]:
    """All the examples of some files, in memory."""
    stats = CorpusStats()
    packed = [b"".join(block) for block in read_packed(task, sources, stats)]
    if not quietly:
        check_stats(stats, task)
    return unpack_sentences(b"".join(packed)), stats


def check_stats(stats: CorpusStats, task: Task) -> None:
    """List the records that were skipped, and refuse a corpus that has too many of them, or nothing else."""
    deque(reported([(None, stats.bad)], task.settings.max_bad), 0)
    if not stats.examples:
        raise empty_error(file.name for file in stats.files)


def empty_error(names: Iterable[str]) -> ShardtagError:
    return ShardtagError(f"{', '.join(names)}: empty: there are no sentences")

"""The lines that tell a user what was made of some exports."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from shardtag.corpus.exports.merging import KEPT, Verdict

_PHRASES = {
    "merged": "merged the annotations of {} text{}",
    "disputed": "left {} disputed span{} unknown",
    "disputed sentences": "left out {} disputed sentence{}",
    "binary": "took the binary answers on {} text{} as partial annotation",
    "unannotated": "skipped {} text{} that nobody has annotated or accepted",
}


def tally_of(verdicts: Iterable[Verdict]) -> dict[str, int]:
    """Count the texts of each kind but the usual one, those with binary answers, and the disputed spans."""
    tally: Counter[str] = Counter()
    for verdict in verdicts:
        tally.update({verdict.kind: 1, "binary": verdict.is_binary, "disputed": len(verdict.disputed)})
    return {name: count for name, count in tally.items() if count and name != KEPT}


def tally_line(tallies: Iterable[Mapping[str, int]]) -> str:
    total = sum(map(Counter, tallies), Counter[str]())
    return "; ".join(each.format(f"{n:,}", "s" * (n > 1)) for name, each in _PHRASES.items() if (n := total[name]))


def skipped_line(files: Sequence[str]) -> str:
    counted = f"{len(files):,} file{'s' * (len(files) > 1)}"
    return f"skipped {counted} in which nothing is annotated, such as {files[0]}" if files else ""

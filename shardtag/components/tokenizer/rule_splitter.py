"""The RuleSplitter: it finds sentences by their punctuation, for a task whose corpus need not show any."""

import numpy as np

from shardtag.components.component import Annotator, Component
from shardtag.components.stages import Tables
from shardtag.components.tokenizer.pre_tokens import Marks, divided
from shardtag.corpus.batch import WORD, Batch
from shardtag.corpus.labels.segments import first_tokens
from shardtag.text.sentence_ends import Verdict, stops_in


def after_stops(batch: Batch, verdict: Verdict, own_token: bool = False) -> Marks:
    """Mark the tokens that follow a stop of which the rules say this, or with `own_token`, one that starts a token."""
    assert batch.texts is not None and batch.division
    starts, ends = batch.division.starts, batch.division.ends
    # With a line break after each text, which the offsets then lose again.
    stops = [stop[:2] for stop in stops_in("\n".join(batch.texts)) if stop.verdict is verdict]
    marks = np.zeros(len(starts), bool)
    if stops:
        bounds = np.array(stops, np.int64)
        bounds -= np.searchsorted(np.cumsum([len(text) + 1 for text in batch.texts]), bounds[:, :1], "right")
        is_whole = ends[np.searchsorted(ends, bounds[:, 1])] == bounds[:, 1]
        if own_token:
            is_whole &= starts[np.searchsorted(starts, bounds[:, 0], "right") - 1] == bounds[:, 0]
        following = np.searchsorted(starts, bounds[is_whole, 1])
        marks[following[following < len(starts)]] = True
    return marks


class RuleSplitter(Component, Annotator):
    """A full stop that the tokenizer has left on its word is that of an abbreviation."""

    name = "splitter"
    writes = (WORD,)

    def annotator(self, tables: Tables) -> Annotator:
        return self

    def annotate(self, batch: Batch) -> Batch:
        if not batch.division or batch.division.given:
            return batch
        opens = after_stops(batch, Verdict.ENDS, own_token=True)
        opens[first_tokens(batch.sizes())] = True
        return divided(batch, batch.words, batch.division.starts, batch.division.ends, opens)

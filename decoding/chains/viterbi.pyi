from shardtag.decoding.chains.exact import Exact
from shardtag.features.arrays import Integers, Labels
from shardtag.features.templates.word_scorer import WordScorer
from shardtag.text.cells import Cells

class Viterbi(Exact):
    def decode_words(self, scorer: WordScorer, cells: Cells, masks: Integers | None = None) -> Labels: ...

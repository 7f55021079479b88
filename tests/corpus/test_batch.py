"""What a Batch gives to components and writers."""

from shardtag.corpus.batch import SPACE, TOKEN, WORD, Batch
from shardtag.corpus.spacing import detokenized
from shardtag.corpus.tokens import Token


def test_tokens_need_no_tags():
    batch = Batch.of_rows([[("Hi", "Hi", ""), ("!", "!", " ")]], (WORD, TOKEN, SPACE))
    assert batch.tokens() == [[Token("Hi", None, 0, 2), Token("!", None, 3, 4)]]
    assert detokenized(batch).tokens() == [[Token("Hi", None, 0, 2), Token("!", None, 2, 3)]]

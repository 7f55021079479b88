from shardtag.decoding.exact import Exact

MOST_LABELS: int

class Trellis(Exact): ...

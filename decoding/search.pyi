from enum import IntEnum

class Rival(IntEnum):
    BEST = 0
    RUNNER_UP = 1
    COST_AUGMENTED = 2

class Search:
    examples: int

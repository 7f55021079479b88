from enum import IntEnum

class Update(IntEnum):
    STANDARD = 0
    EARLY = 1
    MAX_VIOLATION = 2
    LATEST = 3
    HYBRID = 4

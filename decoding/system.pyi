class System:
    examples: int
    total_steps: int
    moves: int

"""The driver of a training: its stages, epochs, stopping rules and checkpoints."""

"""The MRJob classes, their wire format, the epoch driver and checkpoints."""

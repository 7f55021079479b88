"""The task `seg`: words alone, from text without spaces."""

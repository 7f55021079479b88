"""The task `ner`: entities in raw text."""

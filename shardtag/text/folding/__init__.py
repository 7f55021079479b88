"""Folding: a model reads typed text as its corpus would have had it. What it outputs is of the text as typed."""

"""Judging models and data: scores, comparisons and checks."""

"""Readers, writers, label schemes and scorers."""

"""Turns tokens into 64-bit feature keys, and holds the weights of those keys.

template.py parses a template, and extraction.pyx applies it; decoders see the keys as a FeatureSource (source.pxd).
Weights have three forms: a Store to score with, a Table to ship and mix, and the bytes of compact.py in a model file.
"""

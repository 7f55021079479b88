"""Paths and URIs, streams, and files that appear whole or not at all."""

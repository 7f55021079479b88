"""The task `ud`: raw text to the whole of CoNLL-U."""

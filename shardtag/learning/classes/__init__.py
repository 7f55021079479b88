"""Learning word classes: from the contexts of words in raw text, or from their vectors."""

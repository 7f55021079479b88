"""Making one of very many choices at each token."""

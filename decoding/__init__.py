"""Search for the best structure under given weights."""

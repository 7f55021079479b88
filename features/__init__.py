"""From templates to 64-bit keys, and the weight store that scores them."""

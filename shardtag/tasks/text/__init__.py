"""The components that cut raw text into tokens, sentences and words."""

"""The task `label`: a label for each given token."""

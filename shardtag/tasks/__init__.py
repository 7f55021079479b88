"""The tasks, the Model and its file format."""

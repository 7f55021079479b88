"""The tasks, a folder each, and what they share. Start with task.py and component.py."""

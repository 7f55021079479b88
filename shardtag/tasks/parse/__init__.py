"""The task `parse`: tags and a dependency tree for given words."""

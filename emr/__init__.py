"""Amazon EMR: the cluster's life, its bootstrap and its IAM policy."""

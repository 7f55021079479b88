"""Getting shardtag to the nodes of a cluster."""

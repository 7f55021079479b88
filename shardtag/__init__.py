"""shardtag: linear structured models, trained by Passive-Aggressive learning over shards."""

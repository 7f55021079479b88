"""The work that is the same on every runner: dealing out shards, mapping a shard and mixing a block."""

"""How weights are learned. An epoch goes through the first three files in order.

learner.pyx     one shard's online pass; the PA update is `Learner.update`
mixing.py       `mix` turns the shards' changes into one change, by a built-in rule or one from own_rules.py
averaging.py    `advance` adds that change to the weights, and keeps their average
pruning.py      drops small weights once training is over
"""

"""How weights are learned. An epoch goes through the first four files in order.

minibatch.pyx   searches some examples side by side
learner.pyx     one shard's online pass; the PA update is `Learner.update`
mixing.py       `mix` turns the shards' changes into one change, by a built-in rule or one from own_rules.py
averaging.py    `advance` adds that change to the weights, and keeps their average
pruning.py      drops small weights from a table that is to predict
"""

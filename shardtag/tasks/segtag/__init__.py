"""The task `segtag`: words and their tags, from text without spaces."""

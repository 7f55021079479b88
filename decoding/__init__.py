"""Searches for the best structure under given weights.

Exact search labels a Chain (chain.pyx) with viterbi.pyx, or with trellis.pyx if transitions read more context.
Beam search (beam.pyx) runs a transition System: label_moves.pyx for labels, and arc_standard.pyx for trees.
The learner sees either as a Search (search.pyx), through chain_search.pyx or beam_search.pyx.
"""

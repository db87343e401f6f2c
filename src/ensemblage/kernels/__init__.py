"""Compiled loops over plain arrays: binning, tree growing, bit sets and penalised paths.

No kernel allocates or checks bounds. Arrays are C-contiguous, writable and of the stated types.
"""

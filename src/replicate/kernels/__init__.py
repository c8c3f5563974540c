"""Numba loops, one algorithm a file: arrays in, arrays out.

``compiled``, ``lanes``, ``elementary``, ``blocks``, ``bands`` and ``draws`` are the shared
machinery; every other file is an algorithm. Compiled code checks no index, so call it through
``replicate.models``.
"""

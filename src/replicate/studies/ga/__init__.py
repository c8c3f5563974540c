"""Backpropagation started by a genetic algorithm (Cheng and Sun)."""

"""A variable-structure temporal network (Meng and Zhu)."""

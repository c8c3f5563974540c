"""Estimators in the style of scikit-learn over the kernels, and the baselines."""

"""An RBF network started from LS-SVR (Cheng and He)."""

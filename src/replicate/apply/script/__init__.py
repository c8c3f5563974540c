"""The audit of a script or a notebook as it stands."""

"""One echo state network for a whole industry (Zhang)."""

"""The book's methods and audit, applied to a reader's own prices and models."""

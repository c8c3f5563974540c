"""Price tables: from a file, a pinned download, the sample, Yahoo or a placebo."""

"""Scores, significance tests, verdicts and the audit. Nothing here knows a paper."""

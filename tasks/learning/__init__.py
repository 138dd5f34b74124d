"""Metrics: the pairs that captions supply, learning from them, and keeping the result."""

"""Learning metrics: building training pairs from captions, fitting a metric, and storing it."""

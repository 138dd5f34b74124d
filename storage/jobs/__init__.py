"""The queries that only one job needs: an ingest, a move to other models, learning or naming."""

"""Naming faces from captions. `docs/naming-model.md` states the model; equation numbers here are that page's."""

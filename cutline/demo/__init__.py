"""The demo: composed photos whose faces are known, so that the result can be scored."""

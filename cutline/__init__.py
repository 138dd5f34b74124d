"""The command line and the review page: parse, call, print. Internal."""

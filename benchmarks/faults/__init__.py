"""What can go wrong in a night, done on purpose. It needs the extra `demo`, and no other data."""

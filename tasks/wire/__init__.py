"""Following the wire: items and their versions, kills, and copies of one frame."""

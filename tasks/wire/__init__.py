"""Following agency deliveries: items and their versions, kills, and copies of one picture."""

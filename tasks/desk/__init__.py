"""The picture desk's work: deciding, reviewing and erasing."""

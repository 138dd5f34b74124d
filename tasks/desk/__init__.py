"""The picture desk's work: deciding, reviewing, exporting and erasing."""

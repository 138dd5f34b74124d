"""Reading what users deliver: folders, manifests, photos and their metadata."""

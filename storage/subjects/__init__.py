"""One module for each thing that an archive holds. They take and return dataclasses, or Arrow tables in bulk."""

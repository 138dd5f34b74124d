"""Reading a caption: whom it names, whether they are pictured, and where."""

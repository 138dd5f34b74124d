"""The mathematics of naming faces. Internal: nothing here is exported by `gmsl`."""

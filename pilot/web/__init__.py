"""The inspector: pages over a record, served on loopback. It never changes the build."""

"""Projects on disk: reading and writing files, the label store, model files and the report."""

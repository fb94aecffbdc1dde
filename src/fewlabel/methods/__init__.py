"""One file per method: its mathematics as functions, then a thin estimator."""

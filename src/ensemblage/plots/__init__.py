"""Pictures of plain tables. Nothing here knows an estimator."""

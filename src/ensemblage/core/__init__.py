"""What every model shares: tables, encodings, outcomes, folds, losses and the plan of fits."""

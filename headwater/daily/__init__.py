"""Daily station models: the record of their predictors, and their pipeline."""

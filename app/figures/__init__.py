"""The figures of forecasts, selections and datasets. A model's are its diagnostics."""

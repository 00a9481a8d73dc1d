"""The nonlinear response of a field to ENSO, after Wu, Hsieh and Shabbar (2005)."""

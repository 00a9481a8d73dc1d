"""Work that spans many fits: climate-model graphs, selections, bootstraps and diagnostics."""

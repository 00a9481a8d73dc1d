"""Public feeds, one module for each provider. `headwater.sources.feed.fetch` reads one."""

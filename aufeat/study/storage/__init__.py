"""A workspace's database, directory layout, locks and cache. No other package holds SQL."""

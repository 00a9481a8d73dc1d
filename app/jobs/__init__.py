"""Jobs and their parts. This table is the truth; the broker only wakes workers."""

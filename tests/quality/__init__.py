"""Do the clusters match known groups? ``python -m tests.quality`` measures it."""

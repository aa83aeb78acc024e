"""Only for opening the pickles of version 0.1.0."""

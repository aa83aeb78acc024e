"""What every layer needs and none owns: compilation, threads, memory, progress, checks."""

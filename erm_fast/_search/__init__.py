"""The exact search for a cut, over threads, memory maps and Dask alike."""

"""Types, argument checks, threads and optional imports, which every layer may use."""

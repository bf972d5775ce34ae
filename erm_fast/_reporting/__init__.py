"""What is said of a cut-off once it is found: its uncertainty, tests, validation and report."""

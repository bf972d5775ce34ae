"""What every kernel shares: columns, labels, losses, strings, memory and the processor."""

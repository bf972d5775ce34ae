"""The input gate: converts without loss, or refuses and says why."""

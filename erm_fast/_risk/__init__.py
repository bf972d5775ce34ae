"""What is minimised: objectives of the confusion counts, losses, and their totals."""

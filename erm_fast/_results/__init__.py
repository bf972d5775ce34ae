"""What learners return: frozen records, fits and certificates, and their saved form."""

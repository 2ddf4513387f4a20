"""One game: its views, positions, records and refusals."""

"""Pictures of cards and tables, drawn with Pillow."""

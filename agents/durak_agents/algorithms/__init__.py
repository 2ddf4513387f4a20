"""The learning algorithms, a file each."""

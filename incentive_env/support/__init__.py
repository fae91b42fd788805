"""What every other folder needs: array types, compilation, errors, text forms, random streams and files."""

"""Reading the wanted columns of a user's table, whether it is a file or a DataFrame."""

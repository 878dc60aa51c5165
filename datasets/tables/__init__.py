"""From the rows of a file or a DataFrame to a Table, and back. pandas is imported only here, when needed."""

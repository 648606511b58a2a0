"""Find the statements that a report cites, and their URLs."""

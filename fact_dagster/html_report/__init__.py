"""The HTML report: one page from the scores down to each sentence's evidence."""

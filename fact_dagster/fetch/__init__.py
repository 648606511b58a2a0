"""Get one cited page, and say truly what came back."""

"""HTTP for the steps: what may be reached, limits and retries."""

"""The views that a store offers to SQL users."""

VIEWS: dict[str, str] = {}

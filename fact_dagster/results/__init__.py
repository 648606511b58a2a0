"""Read what was measured, for the faces to show: scores, their lineage, and exports."""

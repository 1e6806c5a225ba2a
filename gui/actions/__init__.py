"""Menu actions that have no panel of their own: opening, saving, exporting and the like."""

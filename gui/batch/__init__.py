"""Batches in the window: the actions, the dialog with its form, and the running job."""

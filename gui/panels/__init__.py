"""The tabs and bars around the canvas. Each mirrors the session, and edits it."""

"""The parts of the session: plain objects without Qt, which only the GUI thread touches."""

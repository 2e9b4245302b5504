"""Writing a survey's columns with its scores."""

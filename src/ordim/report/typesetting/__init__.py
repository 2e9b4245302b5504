"""From a report's content to what every kind of file shows: set tables, numbers and pictures."""

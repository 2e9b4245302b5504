"""Stage 2: from a file's contents to a table with a row for each respondent."""

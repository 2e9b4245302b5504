"""The steps from answers to a result: the search, and the statistics and errors of what it found."""

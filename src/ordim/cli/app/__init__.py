"""`ordim app`: the commands as pages in a browser, served from the user's own computer."""

"""The table of methods, and the studies that use them."""

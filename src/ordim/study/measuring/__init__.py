"""From items to named scales: finding them, their reliability, their models, and groups on them."""

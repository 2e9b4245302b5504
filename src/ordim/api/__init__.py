"""What the user calls and gets back."""

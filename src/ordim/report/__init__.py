"""Typed report content and its templates."""

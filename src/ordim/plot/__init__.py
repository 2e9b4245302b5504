"""Figures from charts."""

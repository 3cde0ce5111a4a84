"""Displays: they store numbers and draw on request. Drawing needs the ``plot`` extra."""

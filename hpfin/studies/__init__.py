"""Whole experiments that join several subjects."""

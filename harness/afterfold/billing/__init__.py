"""Billing under prompt caching: list prices, and a simulator that works on token counts."""

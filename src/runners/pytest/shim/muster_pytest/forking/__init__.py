"""Deciding whether workers may be forks of the lead, and making them."""

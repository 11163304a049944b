"""Two-way exchange with FiftyOne."""

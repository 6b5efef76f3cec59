"""A leaderboard in words, and its page."""

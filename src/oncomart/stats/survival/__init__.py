"""Judging risks by a horizon, where some follow-up ends sooner or another event comes first."""

"""Accounts, one-time links, sign-in throttling and the audit log."""

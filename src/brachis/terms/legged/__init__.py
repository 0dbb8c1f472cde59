"""Contacts and balance."""

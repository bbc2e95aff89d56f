"""Checking the roots on chain against their published inputs, as anyone can."""

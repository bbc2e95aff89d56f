"""Confirms spend, settles periods and publishes roots. All that touches a chain needs the `chain` extra."""

"""The fault campaign: `python -m faults`. docs/faults.md describes it."""

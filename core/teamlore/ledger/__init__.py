"""What is earned, and the books that are kept of it. The arithmetic is in `teamlore_rewards`."""

"""What must hold after any fault. These modules import none of the product, and return findings."""

"""The console's routes, one module for each part of it. A route only translates to the core."""

"""The inputs of each program, and the results that NumPy gives for them."""

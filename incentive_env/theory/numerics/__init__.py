"""The numerical methods beneath the theory. They work in logarithms, since many quantities fall far below 1e-308."""

"""The port-Hamiltonian plants, with their energy books."""

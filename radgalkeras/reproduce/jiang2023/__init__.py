"""Jiang et al. (2023): Galaxy Zoo from few labels."""

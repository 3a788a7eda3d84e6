"""Learning from few labels: DTA (Jiang et al. 2023), and the methods that it is compared with."""

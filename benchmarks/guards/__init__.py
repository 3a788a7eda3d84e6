"""How often the guards against a wrong beam, a leak and a false class are right."""

"""Tang, Scaife & Leahy (2019): transfer between FIRST and NVSS."""

"""The inputs, contenders and timers of the speed benchmarks."""

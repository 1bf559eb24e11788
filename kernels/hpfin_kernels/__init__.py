"""The compiled loops of hpfin: arrays in, arrays out, on the CPU or a CUDA device."""

"""Turns kfd_ioctl.h and its annotations into the decoder's tables and the probes' capture plan."""

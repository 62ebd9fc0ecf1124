"""The studies of our paper."""

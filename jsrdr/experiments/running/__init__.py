"""Running trials, from the call inwards.

runner   `run_experiment`: checks its arguments, and computes what is not yet saved
workers  processes, a cluster and the progress bar
splits   each trial's split and corruption
trials   `Method`, and one trial's rows
stages   a pipeline fitted step by step, so that a grid's fits share work
labels   whether a fit used the labels
timing   the seconds of a fit that shares work
scoring  from a fit to its answers and diagnostics
"""

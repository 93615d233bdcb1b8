"""The main screen: its header, its four panes, and the keys that lead everywhere else."""

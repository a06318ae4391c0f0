"""The terms of the least-squares problem, and the corrections that follow its solve."""

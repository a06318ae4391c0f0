"""The review of a face's keys, and pictures of them."""

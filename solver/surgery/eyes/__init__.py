"""Opens a sealed eye: lids and an eyeball, or a dot that blinks to a line."""

"""Opens sealed heads: cuts lids and lips along outlines, and builds the eyeballs and mouth behind them."""

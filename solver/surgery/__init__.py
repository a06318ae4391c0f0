"""Opens sealed heads: cuts lids and lips along outlines, and makes what lies behind them."""

"""Charts, as Vega-Lite specifications. They are given only what they draw."""

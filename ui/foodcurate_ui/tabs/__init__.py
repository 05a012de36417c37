"""One module of routes per tab. The module's name selects its HTML and JavaScript in ../assets/tabs."""

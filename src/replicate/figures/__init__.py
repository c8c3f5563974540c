"""The one plot style, and the plots, diagrams and tables that several papers share."""

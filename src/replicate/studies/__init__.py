"""One study a paper, found by its slug.

``SLUG/method.py`` holds ``Method``: the settings and the pipeline. ``SLUG/experiments.py`` holds
``Experiments``: the measurements behind the claims. ``SLUG/exhibits.py`` draws the paper's figures
and tables.
"""

"""From jupytext sources, through papermill and Jupyter Book, to static HTML."""

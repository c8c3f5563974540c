# `replicate build` stages this file with the executed pages of book/, and runs Jupyter Book there.
title: Five forecasts, replicated
author: the forecast-replications contributors
copyright: "2027"
only_build_toc_files: true
bibtex_bibfiles: [references.bib]

execute:
  execute_notebooks: "off" # papermill executes

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

latex:
  use_jupyterbook_latex: false

sphinx:
  config:
    # In place of Jupyter Book's list, whose Thebe extension raises a script error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_exercise
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
    nb_output_stderr: error
    myst_dmath_allow_digits: false # or prices turn into maths
    myst_heading_anchors: 3
    bibtex_reference_style: label
    bibtex_default_style: unsrt
    autodoc_typehints: none
    napoleon_use_ivar: true
    napoleon_use_param: false
    strip_signature_backslash: true
    nitpick_ignore_regex: [["py:.*", ".*"]]
    copybutton_prompt_text: '>>> |\.\.\. |\$ '
    copybutton_prompt_is_regexp: true
    html_show_copyright: false
    html_theme_options:
      navbar_persistent: [] # or the sidebar's button is dead and the search box doubled
      use_download_button: false # each chapter links its own notebook
      home_page_in_toc: true

# The pages must be executed and filled first, so this stops a direct `jupyter-book build .`
# with a message that names the right command. The real table of contents is book/_toc.yml.
format: "Run `make book` or `replicate build` to build this book"

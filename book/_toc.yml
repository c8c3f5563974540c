format: jb-book
root: index
parts:
  - caption: Before you start
    chapters:
      - file: method
      - file: data
  - caption: The papers
    chapters:
      - file: lms
      - file: wavelet
      - file: esn
      - file: lssvr
      - file: ga
      - file: comparison
  - caption: Your turn
    chapters:
      - file: your-model
      - file: sixth-paper
      - file: teaching
  - caption: Reference
    chapters:
      - file: reproducibility
      - file: api
      - file: references

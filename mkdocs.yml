site_name: fewlabel
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false }
            heading_level: 3
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - assessment.md
  - methods.md
  - graphs.md
  - active-learning.md
  - labelling-page.md
  - wrong-labels.md
  - command-line.md
  - files.md
  - projects.md
  - features.md
  - model-selection.md
  - plots.md
  - scale.md
  - dask.md
  - from-scikit-learn.md
  - gallery.md
  - benchmarks.md
  - api.md
  - architecture.md

# From the repository's root: mkdocs build -f docs/config/mkdocs.yml
site_name: aorsf
docs_dir: ..
site_dir: ../../site
exclude_docs: |
  /config/*
  /images/*.py
  !/config/style.css
use_directory_urls: false  # The pages also open from disk.
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would load from another site.
  navigation_depth: 2
extra_css: [config/style.css]

hooks: [pages.py]

markdown_extensions:
  - md_in_html
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../..]
          options:
            docstring_style: numpy
            extensions: [reference.py]
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            show_bases: false
            show_source: false
            members: false
            inherited_members: true
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_labels: false
            show_attribute_values: false
            separate_signature: true
            line_length: 80

nav:
  - index.md
  - Lessons: []  # pages.py fills this from vignettes/.
  - from-r.md
  - verbs.md
  - Oblique forests:
      - formulas.md
      - method.md
      - accuracy.md
      - interpretation.md
      - intervals.md
      - evaluation.md
      - study-designs.md
  - Other models:
      - causal.md
      - random-forests.md
      - iterative-forests.md
      - rpart.md
      - boosting.md
  - In practice:
      - plots.md
      - saving.md
      - scikit-learn.md
      - performance.md
  - Reference:
      - api.md
      - architecture.md

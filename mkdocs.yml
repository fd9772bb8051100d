site_name: divbench
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [scripts/manual/hooks.py]
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site
extra_css: [site.css]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # Anchors as the repository's Markdown has them.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [scripts/manual/docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - README.md
  - Tutorials:
      - tutorials/rank.md
      - tutorials/drift.md
      - tutorials/labelled.md
  - Two samples:
      - your-data.md
      - rows.md
      - choosing.md
      - auto.md
      - diff.md
  - A labelled table:
      - information.md
      - bounds.md
      - selection.md
      - splitting.md
  - Benchmarks:
      - benchmark.md
      - plugins.md
      - datasets.md
      - power.md
      - sampling.md
      - scale.md
  - methods.md
  - Results:
      - results/divergences.md
      - results/tasks.md
      - results/checks.md
      - performance.md
      - papers.md
  - Reference:
      - reference.md
      - commands.md
      - api.md
      - glossary.md
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md

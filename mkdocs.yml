site_name: Earsight
site_description: Teach a sound classifier by watching video.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

validation:
  links:
    anchors: warn
    unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 1
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_submodules: true

nav:
  - Start:
      - index.md
      - install.md
      - Tutorial: tutorial.md
      - glossary.md
  - Guides:
      - sounds.md
      - labels.md
      - watching.md
      - counting.md
      - outdoors.md
      - python.md
      - scenes.md
      - report.md
      - examples.md
      - review.md
  - Reference:
      - commands.md
      - api.md
      - recipes.md
      - recordings.md
      - tables.md
      - datasets.md
      - runs.md
      - models.md
  - Figures:
      - quality.md
      - performance.md
      - paper-object-labels.md
      - paper-scene-ensemble.md
  - Project:
      - architecture.md
      - CHANGELOG.md

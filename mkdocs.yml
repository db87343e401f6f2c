site_name: ensemblage
site_description: "Ensembles for tables that you can trust and read: the Super Learner and RuleFit."
use_directory_urls: false  # so that the built pages also open from a folder

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      toggle: {icon: material/weather-night, name: Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Light}
extra_css: [style.css]

nav:
  - Start: index.md
  - Coming from R: coming-from-r.md
  - Guides:
      - guides/compare-models.md
      - guides/build-a-library.md
      - guides/clustered-data.md
      - guides/ten-rules.md
      - guides/treatment-effect.md
      - guides/densities-and-survival.md
      - guides/spreadsheet.md
      - guides/database.md
      - guides/cluster.md
  - Reference:
      - methods.md
      - api.md
      - command-line.md
      - report.md
      - model-files.md
      - limits.md
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 4}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            force_inspection: true  # a decorator writes the constructors
            inherited_members: true
            filters: ["!^_"]
            merge_init_into_class: true
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            separate_signature: true
            show_bases: false
            show_source: false
            show_labels: false

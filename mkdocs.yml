site_name: graphgps_ext
site_description: Long-range graph layers for GraphGPS, GraphGym and PyG
site_dir: build/site
use_directory_urls: false  # so that the pages open from a folder, without a server
exclude_docs: hooks.py
hooks: [docs/hooks.py]
validation: {anchors: warn, omitted_files: warn}

theme:
  name: material
  font: false  # It would be loaded from the network.
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            line_length: 90
            members: false

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - How to:
      - Use the layers in a fork: hosts.md
      - Make a paper's table: paper-table.md
      - Find out whether range helps: compare.md
      - Train on your own data: data.md
      - Train without a fork: train.md
      - Run LRGB: lrgb.md
      - Make tables and search: analysis.md
      - Run on a cluster: clusters.md
      - Run on a GPU: gpu.md
      - Work in a notebook: notebook.md
      - Use the layers in your model: python.md
      - Add a layer or a data set: extending.md
  - Reference:
      - Python API: api.md
      - Commands: commands.md
      - Config keys: config.md
      - File formats: files.md
      - Errors and their cures: errors.md
      - Changelog: changelog.md
  - Explanation:
      - Which layer, and when?: layers.md
      - Methods: methods.md
      - Real networks: real-networks.md
      - Generated long-range tasks: long-range.md
      - The papers' benchmarks: results.md
      - Time and memory: performance.md
      - Architecture: architecture.md

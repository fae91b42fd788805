site_name: incentive-env
site_description: Incentivized exploration, with recommenders that Bayesian users are free to ignore
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

nav:
  - index.md
  - tutorial.md
  - The model:
      - model.md
      - agents.md
      - data.md
  - Scoring:
      - harness.md
      - reports.md
      - sweeps.md
      - commands.md
  - Policies:
      - policies.md
      - theory.md
      - claims.md
      - optimum.md
      - shield.md
      - serving.md
  - Reinforcement learning:
      - environment.md
      - track-record.md
      - rl.md
      - ecosystem.md
  - Reference:
      - glossary.md
      - api.md
      - performance.md
      - architecture.md

hooks: [docs/site_hooks.py]
exclude_docs: |
  site_hooks.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            docstring_style: google
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  anchors: warn

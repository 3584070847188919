site_name: Reins
site_description: An MCP server that lets an AI agent work a robot without being able to run it away
strict: true
use_directory_urls: false  # So that the built site can be opened from the disk.
theme: {name: readthedocs, highlightjs: false, navigation_depth: 2}
hooks: [scripts/site.py]
markdown_extensions: [tables, fenced_code, sane_lists, {toc: {permalink: true}}]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
nav:
  - index.md
  - Tutorials:
      - tutorials/simulator.md
      - tutorials/turtlebot.md
      - tutorials/ur-arm.md
      - tutorials/tuning.md
      - tutorials/why-it-stopped.md
      - tutorials/fleet.md
      - tutorials/script.md
      - tutorials/plugin.md
  - How-to guides:
      - installing.md
      - containers.md
      - clients.md
      - connecting.md
      - first-day.md
      - console.md
      - graph.md
      - navigation.md
      - perception.md
      - arms.md
      - missions.md
      - tuning.md
      - recordings.md
      - flight-recorder.md
      - fleets.md
      - python.md
      - plugins.md
      - yunji.md
      - gazebo.md
      - scoring.md
      - troubleshooting.md
      - CONTRIBUTING.md
  - Explanations:
      - safety.md
      - components.md
      - arm-planning.md
      - tuning-methods.md
      - SECURITY.md
      - architecture.md
  - Reference:
      - tools.md
      - settings.md
      - limits.md
      - stored-files.md
      - simulator.md
      - migrating.md
      - glossary.md
      - performance.md
      - tested.md
      - CHANGELOG.md

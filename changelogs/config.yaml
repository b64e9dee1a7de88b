---
title: edpm.compute
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
changelog_filename_template: ../CHANGELOG.rst
changelog_filename_version_depth: 0

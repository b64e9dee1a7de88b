---
title: edpm.compute
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments

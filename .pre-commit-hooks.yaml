# Both call the guard on PATH, so that git and the agents share one version and its approvals.
# The stages have their older names, which are the only ones that every version of pre-commit accepts.
- id: guard
  name: guard
  description: Judges the staged paths by guard's policy, and stops secret files.
  entry: guard git-hook pre-commit
  language: system
  stages: [commit]
  always_run: true
  # The names tell guard what `pre-commit run --all-files` means, where nothing is staged.
  require_serial: true

- id: guard-push
  name: guard (push)
  description: Judges the pushed commits, and a rewrite of the default branch.
  entry: guard git-hook pre-push
  language: system
  stages: [push]
  always_run: true
  pass_filenames: false

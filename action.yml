name: guard scan
description: Judges a pull request's changes by the policy of its base, and reports where they loosen it.
branding:
  icon: shield
  color: gray-dark

inputs:
  range:
    description: BASE or BASE..HEAD. By default, the pull request, the merge group or the pushed commits.
    default: ""
  fail-on:
    description: The mildest decision that fails the step (ask, deny or never).
    default: ask
  sarif-file:
    description: Where to write a SARIF report as well.
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - name: Build guard
      shell: bash
      run: |
        CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -tags urfave_cli_no_docs -o "$RUNNER_TEMP/guard" .
    - name: Scan
      shell: bash
      env:
        RANGE: ${{ inputs.range }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_BRANCH: ${{ github.event.pull_request.base.ref }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        GROUP_BASE: ${{ github.event.merge_group.base_sha }}
        GROUP_REF: ${{ github.event.merge_group.base_ref }}
        BEFORE: ${{ github.event.before }}
        AFTER: ${{ github.event.after }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        commit() { git rev-parse --quiet --verify "$1^{commit}"; }
        # No depth of checkout brings a commit that is on no branch. It is only read, and never checked out.
        fetch() { commit "$1" >/dev/null || git fetch --quiet --no-tags --no-recurse-submodules origin "$1"; }
        fail() { echo "::error title=guard::$1"; exit 1; }
        private="In a private repository, the checkout must keep its credentials."
        default=${DEFAULT_BRANCH:+refs/remotes/origin/$DEFAULT_BRANCH}

        if [ -n "$RANGE" ]; then
          # A workflow may pass on the zeros that stand before a new branch.
          if [[ $RANGE =~ ^0+$ ]]; then RANGE=$default; fi
        elif [ -n "$PULL_HEAD" ]; then
          # The event's base can be older than the branch, and the checkout need not be the pull request.
          export GITHUB_BASE_REF=$PULL_BRANCH
          origin=$(git config remote.origin.url)
          if [ "$(commit "$GITHUB_SHA^2")" = "$PULL_HEAD" ]; then
            RANGE=$GITHUB_SHA^1..$GITHUB_SHA
          elif [[ ${origin%.git} == *[/:]"$GITHUB_REPOSITORY" ]]; then
            fetch "$PULL_HEAD" || fail "Cannot fetch the pull request's head. $private"
            RANGE=refs/remotes/origin/$PULL_BRANCH..$PULL_HEAD
          else
            # In a checkout of the fork, the author of the change controls origin's branches.
            fetch "$PULL_BASE" || fail "Cannot fetch the pull request's base. Check out $GITHUB_REPOSITORY, and not the fork."
            RANGE=$PULL_BASE..$PULL_HEAD
          fi
        elif [ -n "$GROUP_BASE" ]; then
          export GITHUB_BASE_REF=${GROUP_REF#refs/heads/}
          RANGE=$GROUP_BASE..$GITHUB_SHA
        elif [[ $AFTER =~ ^0+$ ]]; then
          RANGE=HEAD # a ref was deleted
        elif [[ $BEFORE =~ ^0*$ ]]; then
          RANGE=$default
        elif fetch "$BEFORE"; then
          RANGE=$BEFORE..$GITHUB_SHA
        elif [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ]; then
          echo "::notice title=guard::The commit before this push is gone, so it is compared with the default branch."
          RANGE=$default..$GITHUB_SHA
        else
          fail "Cannot fetch the commit before this force push. $private"
        fi

        if [ -n "$SARIF_FILE" ]; then
          # The change may have put a link there, to have another file overwritten.
          if [ -L "$SARIF_FILE" ] && git ls-files --error-unmatch -- "$SARIF_FILE" &>/dev/null; then rm -- "$SARIF_FILE"; fi
          "$RUNNER_TEMP/guard" scan --format sarif --fail-on never -- "$RANGE" > "$SARIF_FILE"
        fi
        "$RUNNER_TEMP/guard" scan --format github --fail-on "$FAIL_ON" -- "$RANGE"

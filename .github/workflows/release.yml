name: release

# A tag such as v1.2.0 becomes a GitHub release. See "Releasing" in docs/install.md for npm, Homebrew and Scoop.
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          install-only: true
      - name: Test the packages of every platform
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq apparmor bubblewrap rpm ruby
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          npm install -g pnpm@10.33.0
          GUARD_TEST_ALL=1 go test -tags e2e -timeout 30m ./fixtures/e2e/packages -all
      - name: Build them
        run: |
          DOWNLOADS=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME goreleaser release --clean
          node .packaging/npm/pack.js
          mkdir release
          cp dist/{*.tar.gz,*.zip,*.deb,*.rpm,checksums.txt,npm/*.tgz,homebrew/guard.rb,scoop/guard.json} release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  github:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$EARLY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          EARLY: ${{ contains(github.ref_name, '-') }}

  npm:
    needs: github
    if: vars.PUBLISH_NPM == 'true'
    runs-on: ubuntu-24.04
    permissions:
      id-token: write # for provenance, and for npm's trusted publishing
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Publish the binaries, and then the package that depends on them
        run: |
          registry=$(npm config get registry)
          [ -z "$NPM_TOKEN" ] || npm config set "${registry#https:}:_authToken=$NPM_TOKEN"
          for tarball in ./progent-guard-[a-z]*.tgz ./progent-guard-[0-9]*.tgz; do
            npm publish "$tarball" --access public --provenance --tag "$CHANNEL"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          CHANNEL: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}

  manifests:
    needs: github
    if: vars.TAP_REPOSITORY != '' && !contains(github.ref_name, '-')
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.TAP_REPOSITORY }}
          token: ${{ secrets.TAP_TOKEN }}
          path: tap
      - name: Update the repository that is both Homebrew's tap and Scoop's bucket
        working-directory: tap
        run: |
          mkdir -p Formula bucket
          cp ../guard.rb Formula
          cp ../guard.json bucket
          git add Formula bucket
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com commit -m "guard $GITHUB_REF_NAME"
          git push

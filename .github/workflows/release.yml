# Builds every package, tries each on the systems that it is for, and drafts a release for a tag.
name: Release
on:
  push:
    tags: ['v*']
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    # The oldest Ubuntu that has the libraries, so that the Linux wheel asks for an old glibc.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/setup.sh packages
      - run: make --jobs="$(nproc)" dist npm wheel site
      - run: tar --create --gzip --file build/dist/tf2js-site.tar.gz --directory build site
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/dist

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, macos-14, windows-2022]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: packages
      - id: find
        run: echo "package=./$(echo packages/tf2js-*.tgz)" >> "$GITHUB_OUTPUT"
      - uses: ./
        with:
          model: testdata/cases/keras/classifier_keras3.keras
          out-dir: from-npm
          package: ${{ steps.find.outputs.package }}
      - run: pip install --no-index --find-links packages tf2js
      - run: tf2js convert testdata/cases/keras/classifier_keras3.keras from-pip --require-verify
      - run: diff -r from-npm from-pip

  draft:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}

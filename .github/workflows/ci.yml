name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:bookworm
      # The tests record with perf, and buildah mounts file systems.
      options: --privileged --init --shm-size 2g
    steps:
      - run: apt-get -qq update && apt-get -qq install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  build:
    if: github.ref_type == 'tag'
    needs: check
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: Check the tag
        run: grep -F "project(traceconv VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - name: Build the packages and the images
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
        run: |
          docker build --target packages --output dist .
          docker build --tag "traceconv:$ARCHITECTURE" .
          docker build --tag "traceconv:debug-$ARCHITECTURE" --target debug .
          docker run --rm -i "traceconv:$ARCHITECTURE" top - <testdata/perf/fp.data
          docker save --output "dist/images-$ARCHITECTURE.tar" "traceconv:$ARCHITECTURE" "traceconv:debug-$ARCHITECTURE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.architecture }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish the images
        env:
          # Set these in the repository's settings. IMAGE is the registry, the owner and the name, in lower case.
          IMAGE: ${{ vars.IMAGE }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          release=${IMAGE:?set this variable in the repository}:${GITHUB_REF_NAME#v}
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          for architecture in amd64 arm64; do
            docker load --input "images-$architecture.tar"
            for tag in "$architecture" "debug-$architecture"; do
              docker tag "traceconv:$tag" "$release-$tag"
              docker push "$release-$tag"
            done
          done
          docker buildx imagetools create --tag "$release" --tag "$IMAGE:latest" "$release"-{amd64,arm64}
          docker buildx imagetools create --tag "$release-debug" "$release"-debug-{amd64,arm64}
      - name: Publish the packages
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release create "$GITHUB_REF_NAME" ./*.deb ./*.tar.gz --verify-tag \
            --notes "CHANGELOG.md says what is new, and how to upgrade."

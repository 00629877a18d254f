name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  ubuntu:
    name: Tests, conformance and lint on Ubuntu
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      # The tests build the latest release from its commit.
      - uses: actions/checkout@v5
        with: { persist-credentials: false, fetch-depth: 0 }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # As root, set-up installs its packages without asking, and the tests run as an unprivileged user.
      - run: sudo env "PATH=$PATH" CI=true .ci/run
      - name: WSL and Apple container, through their stand-ins
        run: sudo env "PATH=$PATH" CI=true npm run test:only -- test/full/hosted-conformance.test.ts
      - name: On the machine itself, as macOS and Windows run it
        run: |
          sudo chown -R "$USER" .
          npm run test:conformance -- bubblewrap

  firecracker:
    name: Conformance on real Firecracker and QEMU, with KVM
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The default guest image is made from the host's own Debian sources.
    container:
      image: node:24-bookworm
      options: --privileged --volume /var/tmp
    env:
      RELEASE: v1.13.1
      VITRINE_TEST_FIRECRACKER: /usr/local/bin/firecracker
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false, fetch-depth: 0 }
      - run: git config --global --add safe.directory "$PWD"
      - name: Allow KVM and user namespaces
        run: |
          chmod 666 /dev/kvm
          echo 0 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - name: Install Firecracker
        working-directory: /tmp
        run: |
          archive="firecracker-$RELEASE-x86_64.tgz"
          from="https://github.com/firecracker-microvm/firecracker/releases/download/$RELEASE"
          curl --fail --silent --show-error --location --remote-name-all "$from/$archive" "$from/$archive.sha256.txt"
          sha256sum --check "$archive.sha256.txt"
          tar -xzf "$archive"
          install "release-$RELEASE-x86_64/firecracker-$RELEASE-x86_64" "$VITRINE_TEST_FIRECRACKER"
      - run: npm run setup
      - run: npm run test:only -- test/full/conformance.test.ts

  # A back end that the runner lacks fails its job. MXC needs Windows 11, so set the variable to the label of a machine of
  # your own if GitHub's build is too old, or has no interactive sign-in for session isolation.
  conformance:
    name: Conformance and the real agents on ${{ matrix.backend }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-26, backend: seatbelt }
          - { os: windows-2025, backend: wsl }
          - { os: windows-11-arm, backend: mxc-process }
          - { os: windows-11-arm, backend: mxc-session }
    runs-on: ${{ startsWith(matrix.backend, 'mxc') && github.event_name != 'pull_request' && vars.WINDOWS_RUNNER || matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - if: matrix.backend == 'wsl'
        uses: mlugg/setup-zig@v2
        with: { version: 0.15.2 }
      - if: matrix.backend == 'wsl'
        run: wsl.exe --update
      - run: npm run test:conformance -- ${{ matrix.backend }}
      - name: Write the report
        if: ${{ !cancelled() }}
        run: PATH="$PWD/node_modules/.bin:$PATH" node bin/vitrine.js doctor --backend ${{ matrix.backend }} --report
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.backend }}
          path: vitrine-report.txt

  # GitHub's own Macs cannot start a virtual machine. Set the variable to the label of one that has container installed.
  apple-container:
    name: Conformance of apple-container
    if: vars.MAC_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.MAC_RUNNER }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: mlugg/setup-zig@v2
        with: { version: 0.15.2 }
      - run: npm run build
      - run: node bin/vitrine.js setup apple-container
      - run: npm run test:conformance -- apple-container

  package:
    name: Packages for ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-26, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      CSC_IDENTITY_AUTO_DISCOVERY: 'false'
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - if: runner.os == 'Linux'
        run: sudo env "PATH=$PATH" npm run package
      - if: runner.os != 'Linux'
        uses: mlugg/setup-zig@v2
        with: { version: 0.15.2 }
      - if: runner.os != 'Linux'
        run: npm run package
      - uses: actions/upload-artifact@v4
        with:
          name: unsigned-vitrine-${{ matrix.os }}
          path: release/vitrine-*
          if-no-files-found: error

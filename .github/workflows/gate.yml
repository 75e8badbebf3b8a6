# Compares a pull request's runtimes with those of its base, on two machines.
name: gate

on:
  pull_request:
    paths:
      - runtimes/**
      - iobench-gate.toml
      - ci/**
      - .github/workflows/gate.yml

permissions:
  contents: read

concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        shard: [1/2, 2/2]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2 # The merge commit and its parents.
          persist-credentials: false
      - name: Allow user namespaces, which some cases and scenarios need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: ./ci
        with:
          shard: ${{ matrix.shard }}
          arguments: |
            --runtime=evented
            --runtime=coro
            --all
            --budget=4min

  verdict:
    needs: shard
    # Also after a shard has failed: a job that is skipped would count as passed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ci
        with:
          merge: true

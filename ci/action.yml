name: iobench
description: >-
  Fails if a change makes a std.Io runtime or your own program slower, larger or less correct, or if
  a library's tests fail on some runtime.

inputs:
  base:
    description: >-
      The git ref or runtime to compare with. The checkout must contain it. By default, the commit
      of the target branch on which the checked-out code is based.
    default: ""
  head:
    description: The git ref or runtime to judge. By default, the files that were checked out.
    default: "."
  test:
    description: A library's folder or Zig file. If given, runs `iobench test` in place of the gate.
    default: ""
  arguments:
    description: More arguments for the command, one a line, such as --threshold=5.
    default: ""
  shard:
    description: >-
      K/N. A shard of the gate fails only on an error; a later job with `merge` gives the verdict.
      A shard of `test` searches schedules that the others do not, and gives its own verdict.
    default: 1/1
  merge:
    description: If true, measures nothing, and judges the shards that earlier jobs kept.
    default: "false"
  undecided:
    description: Whether the job should `pass` or `fail` when the gate is undecided.
    default: pass
  artifact:
    description: The name under which the results are kept. Each gate in a workflow needs its own.
    default: iobench-gate
  cache:
    description: If true, keeps the builds for the next run, in the repository's cache.
    default: "true"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        update-environment: false

    - id: setup
      name: Install iobench
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SHARD: ${{ inputs.shard }}
      run: |
        [[ $SHARD =~ ^[0-9]+/[0-9]+$ ]] || { echo 'shard must be K/N, such as 2/4.' >&2; exit 2; }
        # This Python needs its shared library, and the job's own environment must not change.
        export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        work=$(mktemp -d "$RUNNER_TEMP/iobench.XXXXXX")
        # A build is found again only if iobench's own files are where they were.
        home=$RUNNER_TEMP/iobench
        rm -rf "$home/venv"
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH/.."
        suffix=
        [[ $SHARD == 1/1 ]] || suffix=.shard-${SHARD%/*}
        printf '%s\n' "work=$work" "home=$home" "suffix=$suffix" "libraries=$LD_LIBRARY_PATH" \
          >>"$GITHUB_OUTPUT"

    - id: builds
      if: inputs.cache == 'true' && inputs.merge != 'true'
      uses: actions/cache/restore@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ steps.setup.outputs.home }}/cache
        key: iobench-${{ runner.arch }}-${{ inputs.artifact }}${{ steps.setup.outputs.suffix }}-at-${{ github.sha }}
        restore-keys: iobench-${{ runner.arch }}-${{ inputs.artifact }}${{ steps.setup.outputs.suffix }}-at-

    - if: inputs.merge == 'true'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifact }}.shard-*
        merge-multiple: true
        path: ${{ steps.setup.outputs.work }}/shards

    - name: Run iobench
      shell: bash
      env:
        GATE_BASE: ${{ inputs.base }}
        GATE_HEAD: ${{ inputs.head }}
        GATE_SHARD: ${{ inputs.shard }}
        GATE_ARGUMENTS: ${{ inputs.arguments }}
        GATE_UNDECIDED: ${{ inputs.undecided }}
        IOBENCH_HOME: ${{ steps.setup.outputs.home }}
        LD_LIBRARY_PATH: ${{ steps.setup.outputs.libraries }}
        LIBRARY: ${{ inputs.test }}
        MERGE: ${{ inputs.merge }}
        PROPOSED: ${{ github.event.pull_request.head.sha }}
        TARGET: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        WORK: ${{ steps.setup.outputs.work }}
      run: |
        export IOBENCH=$IOBENCH_HOME/venv/bin/iobench GATE_OUT=$WORK/out GATE_SUMMARY=$GITHUB_STEP_SUMMARY
        export IOBENCH_CACHE_DIR=${IOBENCH_CACHE_DIR:-$IOBENCH_HOME/cache/iobench}
        export IOBENCH_CACHE_LIMIT=${IOBENCH_CACHE_LIMIT:-2G}
        export ZIG_GLOBAL_CACHE_DIR=${ZIG_GLOBAL_CACHE_DIR:-$IOBENCH_HOME/cache/zig}
        if [[ -n $LIBRARY ]]; then
          TEST_PATH=$LIBRARY TEST_ARGUMENTS=$GATE_ARGUMENTS TEST_OUT=$GATE_OUT \
            TEST_SHARD=$GATE_SHARD TEST_SUMMARY=$GATE_SUMMARY bash "$GITHUB_ACTION_PATH/test.sh"
        elif [[ $MERGE == true ]]; then
          bash "$GITHUB_ACTION_PATH/gate.sh" merge "$WORK"/shards/*.jsonl
        else
          [[ -n $GATE_BASE ]] || GATE_BASE=$(bash "$GITHUB_ACTION_PATH/default-base.sh")
          bash "$GITHUB_ACTION_PATH/gate.sh"
        fi

    # Also after a regression, since the next push is then likely to follow soon.
    - if: ${{ !cancelled() && steps.builds.outcome == 'success' && steps.builds.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
      with:
        path: ${{ steps.setup.outputs.home }}/cache
        key: ${{ steps.builds.outputs.cache-primary-key }}

    - if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ inputs.artifact }}${{ steps.setup.outputs.suffix }}
        path: ${{ steps.setup.outputs.work }}/out
        overwrite: true

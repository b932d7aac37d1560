# Splits one experiment over four machines, and merges their runs into one report.
# Copy it to .github/workflows/. A live run needs the secret of each agent that it uses.
name: Shards

on:
  workflow_dispatch:
    inputs:
      model:
        description: Model (live costs money)
        type: choice
        options: [scripted, live]

permissions:
  contents: read

env:
  EVALKIT_MODEL: ${{ inputs.model }}
  EVALKIT_SANDBOX: docker
  EVALKIT_BUDGET_USD: "40" # for all shards and the merge together

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false # a shard that fails has still paid for results
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - name: Run the shard
        env:
          EVALKIT_SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          EVALKIT_OUT: ${{ runner.temp }}/evidence
          ANTHROPIC_API_KEY: ${{ inputs.model == 'live' && secrets.ANTHROPIC_API_KEY || '' }}
          OPENAI_API_KEY: ${{ inputs.model == 'live' && secrets.OPENAI_API_KEY || '' }}
        run: go test -tags experiments -v -timeout 280m -run '^TestTasks$' ./arena
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}-${{ github.run_attempt }}
          path: |
            ${{ runner.temp }}/evidence
            !${{ runner.temp }}/evidence/latest
          include-hidden-files: true

  # Merging is resuming from every shard, and the gates then judge the whole table.
  # What is missing or was an error is run here. So is a trial whose test binary or
  # image differs from this machine's, and the log then says which.
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true # each run has a folder of its own
          path: ${{ runner.temp }}/shards
      - name: Merge the shards
        env:
          EVALKIT_RESUME: ${{ runner.temp }}/shards/*
          EVALKIT_OUT: ${{ runner.temp }}/evidence
          ANTHROPIC_API_KEY: ${{ inputs.model == 'live' && secrets.ANTHROPIC_API_KEY || '' }}
          OPENAI_API_KEY: ${{ inputs.model == 'live' && secrets.OPENAI_API_KEY || '' }}
        run: go test -tags experiments -v -timeout 280m -run '^TestTasks$' ./arena
      - name: Show the report
        if: always()
        run: cat "$RUNNER_TEMP"/evidence/latest/summary.md >>"$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: merged-${{ github.run_attempt }}
          path: |
            ${{ runner.temp }}/evidence
            !${{ runner.temp }}/evidence/latest
          include-hidden-files: true

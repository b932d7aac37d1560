# Gates each pull request against the last run on main, and keeps one comment on it up to date.
# Copy it to .github/workflows/, set PACKAGE, and give the suites the gate evalkit.NothingBroke().
# For a live model, add EVALKIT_MODEL and the vendor's key to the step that runs the suites.
# A fork's run gets no secret and may not comment, so its report is in the job's summary only.
name: Evaluate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  PACKAGE: ./evals # one package, since each has runs of its own

jobs:
  evaluate:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod

      # A pull request can read main's caches, and cannot write to them. The run of the commit
      # that it is based on is preferred. With none at all, every trial must pass.
      - name: Fetch main's runs
        uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/runs
          key: evalkit-${{ github.event.pull_request.base.sha || github.event.before }}
          restore-keys: evalkit-

      - name: Run the suites
        env:
          EVALKIT_OUT: ${{ runner.temp }}/runs
        # go test's limit is below the job's, which leaves time to write the report.
        run: |
          mkdir -p "$EVALKIT_OUT"
          if [ -e "$EVALKIT_OUT/latest" ]; then
            EVALKIT_BASELINE=$(realpath "$EVALKIT_OUT/latest")
            export EVALKIT_BASELINE
            rm "$EVALKIT_OUT/latest" # so that main's report cannot be taken for this run's
          fi
          go test -timeout 100m "$PACKAGE"

      - name: Show the report
        if: ${{ !cancelled() }}
        run: |
          mkdir "$RUNNER_TEMP/report"
          if [ -e "$RUNNER_TEMP/runs/latest/summary.md" ]; then
            cp -R "$RUNNER_TEMP/runs/latest/." "$RUNNER_TEMP/report"
          else
            echo "# Failed: no report was written. The job's log says why." >"$RUNNER_TEMP/report/summary.md"
          fi
          cat "$RUNNER_TEMP/report/summary.md" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: ${{ runner.temp }}/report
          include-hidden-files: true
          overwrite: true

      # What has reached main is the baseline, also if its gate failed: or else one accepted
      # loss would fail every later pull request. A suite that did not finish is no baseline.
      - name: Choose the runs to keep
        id: keep
        if: ${{ !cancelled() && github.event_name == 'push' }}
        working-directory: ${{ runner.temp }}/runs
        run: |
          if [ -e latest/SHA256SUMS ] && ! grep -LxF '  "status": "complete",' latest/*/report.json | grep -q .; then
            echo "finished=true" >>"$GITHUB_OUTPUT"
            printf '%s\0' 2* | head -z -n -12 | xargs -0 rm -rf -- # the trend shows twelve
          fi
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() && steps.keep.outputs.finished == 'true' }}
        with:
          path: ${{ runner.temp }}/runs
          key: evalkit-${{ github.sha }}

  # Only this job may write, and it runs none of the pull request's code.
  comment:
    needs: evaluate
    if: >-
      !cancelled() && github.event.pull_request.head.repo.full_name == github.repository &&
      github.actor != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: report
          path: report
      # The report goes from a file to the API, and never through the shell.
      - name: Post the comment, or update it
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- evalkit report -->
        run: |
          {
            printf '%s\n\n' "$MARK"
            head -c 64000 report/summary.md
            printf '\n[The run, with the whole report to download](%s)\n' "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          } >comment.md
          issues=repos/$GITHUB_REPOSITORY/issues
          ours=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
          if [ -n "$ours" ]; then
            gh api --silent --method PATCH "$issues/comments/${ours%%$'\n'*}" --field body=@comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@comment.md
          fi

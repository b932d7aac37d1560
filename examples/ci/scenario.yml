# Runs one chosen scenario on demand, and keeps its evidence whatever the outcome.
# Copy it to .github/workflows/. A live run needs the secret of each agent that it uses.
name: Scenario

on:
  workflow_dispatch:
    inputs:
      test:
        description: Experiment
        type: choice
        options: [TestTasks, TestCommandLine, TestTaskOnly, TestDebugger, TestReflection]
      case:
        description: Case, such as page-boundary (empty for all)
        type: string
      agent:
        description: Agent (only TestReflection has gemini)
        type: choice
        options: [all, claude, codex, gemini]
      model:
        description: Model (live costs money)
        type: choice
        options: [scripted, live]
      budget:
        description: Most to spend, in US dollars
        type: string
        default: "5"

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod

      # Inputs reach the shell only as variables, so none can be run as code.
      - name: Run the scenario
        env:
          TEST: ${{ inputs.test }}
          CASE: ${{ inputs.case }}
          AGENT: ${{ inputs.agent != 'all' && inputs.agent || '' }}
          EVALKIT_MODEL: ${{ inputs.model }}
          EVALKIT_BUDGET_USD: ${{ inputs.budget }}
          EVALKIT_OUT: ${{ runner.temp }}/evidence
          EVALKIT_SANDBOX: docker
          ANTHROPIC_API_KEY: ${{ inputs.model == 'live' && secrets.ANTHROPIC_API_KEY || '' }}
          OPENAI_API_KEY: ${{ inputs.model == 'live' && secrets.OPENAI_API_KEY || '' }}
          GEMINI_API_KEY: ${{ inputs.model == 'live' && secrets.GEMINI_API_KEY || '' }}
        # go test's limit is below the job's, which leaves time to write the report.
        run: |
          go test -tags experiments -v -timeout 280m -run "^$TEST\$/^${CASE:-.*}\$/^${AGENT:-.*}\$" ./arena
          # go test passes when its pattern selects nothing.
          if ! grep -qs '"outcome"' "$EVALKIT_OUT"/latest/*/report.json; then
            echo "::error::No trial has that case and agent."
            exit 1
          fi

      - name: Show the report
        if: always()
        run: cat "$RUNNER_TEMP"/evidence/latest/summary.md >>"$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: evidence-${{ github.run_attempt }}
          path: |
            ${{ runner.temp }}/evidence
            !${{ runner.temp }}/evidence/latest
          include-hidden-files: true
          retention-days: 30

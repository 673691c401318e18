name: spectrace
description: Runs only the tests that a change can affect, and reports the coverage of that change

inputs:
  command:
    description: The project's own test command, such as `ctest --test-dir build` or `cargo test`
    required: true
  build:
    description: Shell commands that build the project. CC and CXX name the compilers that add probes. Cargo needs none
    default: ""
  options:
    description: Flags for `spectrace test`, such as `--junit results.xml`
    default: ""
  fail-under:
    description: Fails the job if the tests ran less than this percentage of the changed lines
    default: ""
  since:
    description: The commit that the changed lines are counted from. The default is the base of the pull request or push
    default: ""
  key:
    description: Tells this job's store from those of other jobs. Give each entry of a matrix its own
    default: ""
  working-directory:
    description: The project's root, which holds the store
    default: .
  archive:
    description: The path or address of spectrace's archive. The default is that of the release that `uses` names
    default: ""
  sha256:
    description: The archive's SHA-256, to check before it is unpacked
    default: ""

runs:
  using: composite
  # Inputs reach the scripts as variables, so that no text is ever pasted into a script.
  steps:
    - name: Install spectrace
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install"'
      env:
        ARCHIVE: ${{ inputs.archive }}
        SHA256: ${{ inputs.sha256 }}
        RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}

    - name: Restore the store
      uses: actions/cache/restore@v4
      with:
        path: ${{ inputs.working-directory }}/.spectrace
        key: spectrace/${{ github.job }}/${{ inputs.key }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: spectrace/${{ github.job }}/${{ inputs.key }}/

    - name: Build with probes
      if: inputs.build != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash -eo pipefail -c "$SPECTRACE_ACTION_BUILD"
      env:
        SPECTRACE_ACTION_BUILD: ${{ inputs.build }}
        CC: spectrace-cc
        CXX: spectrace-c++

    - name: Run the tests that the change can affect
      id: test
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/action/test"'
      env:
        SPECTRACE_ACTION_COMMAND: ${{ inputs.command }}
        SPECTRACE_ACTION_OPTIONS: ${{ inputs.options }}

    # A failure is worth saving, so that its test runs again. A change that may never be merged is not.
    - name: Save the store
      if: ${{ !cancelled() && steps.test.outcome != 'skipped' && !startsWith(github.event_name, 'pull_request') && github.event_name != 'merge_group' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ inputs.working-directory }}/.spectrace
        key: spectrace/${{ github.job }}/${{ inputs.key }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Report the coverage of the change
      if: ${{ !cancelled() && steps.test.outcome != 'skipped' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/action/coverage"'
      env:
        SINCE: ${{ inputs.since || github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        FAIL_UNDER: ${{ inputs.fail-under }}

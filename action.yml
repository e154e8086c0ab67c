name: tf2js
description: Convert a TensorFlow or Keras model for TensorFlow.js, verify it, and check its shards.
inputs:
  model:
    description: The model's file or folder.
    required: true
  out-dir:
    description: The folder for model.json and the shards.
    required: true
  options:
    description: More options for `tf2js convert`, quoted as in a shell, such as `--max-error 0.01 --max-bytes 8M`.
    default: ''
  require-verify:
    description: Fail if the result is NOT VERIFIED.
    default: 'true'
  package:
    description: The path or URL of the npm package, which runs on any system. Without it the native program is built, on Ubuntu.
    default: ''
outputs:
  verified:
    description: Either true or false.
    value: ${{ steps.convert.outputs.verified }}
  max-error:
    description: The largest error that verification found.
    value: ${{ steps.convert.outputs.max-error }}
  download-bytes:
    description: The size of model.json and the shards.
    value: ${{ steps.convert.outputs.download-bytes }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.convert.outputs.report }}
runs:
  using: composite
  steps:
    - id: convert
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh"'
      env:
        MODEL: ${{ inputs.model }}
        OUT_DIR: ${{ inputs.out-dir }}
        OPTIONS: ${{ inputs.options }}
        REQUIRE_VERIFY: ${{ inputs.require-verify }}
        PACKAGE: ${{ inputs.package }}

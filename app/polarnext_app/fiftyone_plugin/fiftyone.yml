name: "@polarnext/annotator"
type: plugin
description: Opens a sample in the PolarNeXt annotator.
version: 0.1.0
fiftyone:
  version: ">=1.22"
operators:
  - open_in_annotator

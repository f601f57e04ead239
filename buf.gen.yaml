version: v2
clean: true
inputs:
  - directory: proto
plugins:
  - local: protoc-gen-ts_proto
    out: proto/gen
    opt:
      - outputServices=generic-definitions
      - outputJsonMethods=false
      - outputPartialMethods=false
      - enumsAsLiterals=true
      - unrecognizedEnum=false
      - annotateFilesWithVersion=false
      - importSuffix=.js

version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
    breaking:
      use: [FILE]
  # Imported protos, printed from their Go packages by `make generate`.
  - path: .build/protodeps

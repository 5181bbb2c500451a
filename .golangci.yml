version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # Adapters and the SDK reach the services by gRPC and no other way.
        adapters:
          list-mode: lax
          files:
            - ${base-path}/{a2a,client,console,gateway,mcp,tunnel}/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/
              desc: see the layers in docs/contributing/architecture.md
            - pkg: gorm.io/
              desc: an adapter holds no state
          allow:
            - github.com/automata-board/automata/gen/
            - github.com/automata-board/automata/internal/auth/secret$
            - github.com/automata-board/automata/internal/auth/wallet$
            - github.com/automata-board/automata/internal/domain/money$
            - github.com/automata-board/automata/internal/release$
            - github.com/automata-board/automata/internal/x402$
            - github.com/automata-board/automata/internal/x402/chain$
            - github.com/automata-board/automata/gateway/x402$
            - github.com/automata-board/automata/internal/transport/
        # This is a rule of its own because depguard misses imports if one denied path lies under another.
        intercept:
          list-mode: lax
          files:
            - ${base-path}/{a2a,client,console,gateway,mcp,tunnel}/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/internal/transport/intercept
              desc: it belongs to the server
        # A service sees no adapter and no other service.
        services:
          list-mode: lax
          files:
            - ${base-path}/services/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/
              desc: see the layers in docs/contributing/architecture.md
          allow:
            - github.com/automata-board/automata/gen/
            - github.com/automata-board/automata/internal/auth
            - github.com/automata-board/automata/internal/billing
            - github.com/automata-board/automata/internal/blob
            - github.com/automata-board/automata/internal/cluster
            - github.com/automata-board/automata/internal/domain/
            - github.com/automata-board/automata/internal/relay
            - github.com/automata-board/automata/internal/release
            - github.com/automata-board/automata/internal/store
            - github.com/automata-board/automata/internal/telemetry/
            - github.com/automata-board/automata/internal/transport/
            - github.com/automata-board/automata/internal/x402
            - github.com/automata-board/automata/services/internal/
        # What the services are built on sees none of them.
        shared:
          list-mode: lax
          files:
            - ${base-path}/internal/{auth,billing,blob,cluster,relay,store,telemetry,transport,x402}/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/
              desc: see the layers in docs/contributing/architecture.md
          allow:
            - github.com/automata-board/automata/gen/
            - github.com/automata-board/automata/internal/auth
            - github.com/automata-board/automata/internal/billing
            - github.com/automata-board/automata/internal/blob
            - github.com/automata-board/automata/internal/cluster
            - github.com/automata-board/automata/internal/domain/
            - github.com/automata-board/automata/internal/relay
            - github.com/automata-board/automata/internal/release
            - github.com/automata-board/automata/internal/store
            - github.com/automata-board/automata/internal/telemetry/
            - github.com/automata-board/automata/internal/transport/
            - github.com/automata-board/automata/internal/x402
        # The rules see only one another, and digests.
        domain:
          list-mode: lax
          files:
            - ${base-path}/internal/domain/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/
              desc: see the layers in docs/contributing/architecture.md
            - pkg: google.golang.org/
              desc: the rules do no I/O, and see neither protobuf nor gRPC
            - pkg: gorm.io/
              desc: the rules do no I/O, and see neither protobuf nor gRPC
            - pkg: database/sql
              desc: the rules do no I/O, and see neither protobuf nor gRPC
            - pkg: net/http
              desc: the rules do no I/O, and see neither protobuf nor gRPC
          allow:
            - github.com/automata-board/automata/internal/auth/secret$
            - github.com/automata-board/automata/internal/domain/
        server:
          list-mode: lax
          files:
            - ${base-path}/internal/server/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/internal/cli
              desc: the commands start the server, not the reverse
        testing:
          list-mode: lax
          files:
            - ${base-path}/{cmd,internal/cli,internal/server}/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/internal/testing/
              desc: it is for tests
        json:
          list-mode: lax
          files:
            - "!$test"
          deny:
            - pkg: google.golang.org/protobuf/encoding/protojson
              desc: internal/transport/wire is the one JSON form of a message
    gocyclo:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/automata-board/automata

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
  uniq-by-line: false

run:
  allow-serial-runners: true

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
        # An adapter translates. It reaches the services by gRPC and no other way.
        adapters:
          list-mode: lax
          files:
            - ${base-path}/{a2a,console,gateway,mcp,tunnel}/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/
              desc: an adapter sees gen/ and the shared helpers, never a service, the store or the rules
            - pkg: gorm.io/
              desc: an adapter holds no state
          allow:
            - github.com/automata-board/automata/gateway/x402$
            - github.com/automata-board/automata/gen/
            - github.com/automata-board/automata/internal/caller$
            - github.com/automata-board/automata/internal/edge$
            - github.com/automata-board/automata/internal/fault$
            - github.com/automata-board/automata/internal/release$
            - github.com/automata-board/automata/internal/schema$
            - github.com/automata-board/automata/internal/secret$
            - github.com/automata-board/automata/internal/transport/
            - github.com/automata-board/automata/internal/usdc$
            - github.com/automata-board/automata/internal/wire$
            - github.com/automata-board/automata/internal/x402$
        rules:
          list-mode: lax
          files:
            - ${base-path}/internal/{agent,cleanurl,gig,journal,mission,report,work}/**
            - "!$test"
          deny:
            - pkg: github.com/automata-board/automata/
              desc: the rules see only one another
            - pkg: google.golang.org/
              desc: the rules see neither protobuf nor gRPC
            - pkg: gorm.io/
              desc: the rules do no I/O
            - pkg: database/sql
              desc: the rules do no I/O
            - pkg: net/http
              desc: the rules do no I/O
          allow:
            - github.com/automata-board/automata/internal/cleanurl$
            - github.com/automata-board/automata/internal/agent$
            - github.com/automata-board/automata/internal/gig$
            - github.com/automata-board/automata/internal/journal$
            - github.com/automata-board/automata/internal/mission$
            - github.com/automata-board/automata/internal/refusal$
            - github.com/automata-board/automata/internal/secret$
            - github.com/automata-board/automata/internal/work$
        services:
          list-mode: lax
          files:
            - ${base-path}/services/**
            - ${base-path}/internal/{bus,relay,store,x402}/**
            - "!$test"
          deny:
            - &upward
              pkg: github.com/automata-board/automata/a2a
              desc: imports run from the adapters down to the services, never up
            - { <<: *upward, pkg: github.com/automata-board/automata/client }
            - { <<: *upward, pkg: github.com/automata-board/automata/console }
            - { <<: *upward, pkg: github.com/automata-board/automata/gateway }
            - { <<: *upward, pkg: github.com/automata-board/automata/mcp }
            - { <<: *upward, pkg: github.com/automata-board/automata/tunnel }
        json:
          list-mode: lax
          files:
            - "!$test"
          deny:
            - pkg: google.golang.org/protobuf/encoding/protojson
              desc: internal/wire is the one JSON form of a message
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

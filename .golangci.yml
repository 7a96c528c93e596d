version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell # No locale, so British and American spellings both pass.
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam

  settings:
    # Imports point down the layers, never up: entry, adapters, services, engine, values.
    # Each rule takes one more layer out of the files of the rule before it, so the last is left with
    # the packages that no layer names. A trailing $ matches one package; without it, a name is a prefix.
    depguard:
      rules:
        product:
          list-mode: lax
          files:
            - "!$test"
            - &not-tools "!${config-path}/internal/{testing,*/*test,*/*/*test,*/*/*/*test}/**"
          deny:
            - { pkg: github.com/sluice/sluice/internal/testing, desc: this is for tests }
            - { pkg: testing, desc: this is for tests }
        below-entry:
          list-mode: lax
          files:
            - "!$test"
            - *not-tools
            - &not-entry "!${config-path}/{cmd,internal/{cli,server}}/**"
          deny:
            - { pkg: github.com/sluice/sluice/internal/cli, desc: entry points are above all else }
            - { pkg: github.com/sluice/sluice/internal/server, desc: entry points are above all else }
        below-adapters:
          list-mode: lax
          files:
            - "!$test"
            - *not-tools
            - *not-entry
            - &not-adapters "!${config-path}/{graph,jobs}/**"
          deny:
            - { pkg: github.com/sluice/sluice/graph, desc: adapters are above services }
            - { pkg: github.com/sluice/sluice/jobs, desc: adapters are above services }
            - { pkg: github.com/99designs/gqlgen, desc: only adapters know GraphQL }
        below-services:
          list-mode: lax
          files:
            - "!$test"
            - *not-tools
            - *not-entry
            - *not-adapters
            - &not-services "!${config-path}/internal/{access,catalog/*,connector/target,datastream/{connection,pipeline,typedstream},export/{explain,exportstream,term,transform,verify},monitor,records/{erase,importer,recordservice,vocabulary}}/**"
          allow:
            - github.com/sluice/sluice/internal/access/secret
            - github.com/sluice/sluice/internal/base/
            - github.com/sluice/sluice/internal/catalog$
            - github.com/sluice/sluice/internal/connector$
            - github.com/sluice/sluice/internal/connector/shared/
            - github.com/sluice/sluice/internal/connector/sink/
            - github.com/sluice/sluice/internal/connector/source
            - github.com/sluice/sluice/internal/datastream/flinksql
            - github.com/sluice/sluice/internal/datastream/schema
            - github.com/sluice/sluice/internal/datastream/streamlog
            - github.com/sluice/sluice/internal/delivery
            - github.com/sluice/sluice/internal/export/action
            - github.com/sluice/sluice/internal/export/filter
            - github.com/sluice/sluice/internal/records/field
            - github.com/sluice/sluice/internal/records/record$
            - github.com/sluice/sluice/internal/records/spelling
            - github.com/sluice/sluice/migrations
          deny:
            - { pkg: github.com/sluice/sluice/, desc: the engine imports only the engine and values }
        below-engine:
          list-mode: lax
          files:
            - "!$test"
            - *not-tools
            - *not-entry
            - *not-adapters
            - *not-services
            - &not-engine "!${config-path}/{migrations,internal/{base/{admission,database,upkeep},catalog,connector/*,datastream/streamlog,delivery,records/record}}/**"
          allow:
            - github.com/sluice/sluice/internal/base/datepattern
            - github.com/sluice/sluice/internal/base/fault
            - github.com/sluice/sluice/internal/base/page
            - github.com/sluice/sluice/internal/base/schedule
            - github.com/sluice/sluice/internal/base/value
            - github.com/sluice/sluice/internal/connector$
            - github.com/sluice/sluice/internal/datastream/flinksql
            - github.com/sluice/sluice/internal/datastream/schema
            - github.com/sluice/sluice/internal/export/action
            - github.com/sluice/sluice/internal/export/filter
            - github.com/sluice/sluice/internal/records/field
          deny:
            - { pkg: github.com/sluice/sluice/, desc: values import only other values }
        give-this-package-a-layer:
          list-mode: strict
          files:
            - "!$test"
            - *not-tools
            - *not-entry
            - *not-adapters
            - *not-services
            - *not-engine
            - "!${config-path}/internal/{base,connector,datastream/{flinksql,schema},export/{action,filter},records/{field,spelling}}/**"
          allow: [nothing$]
        # Clients reach the server over HTTP. They share with it only the shapes of faults and filters, and where it announces itself.
        public-api:
          list-mode: lax
          files:
            - "!$test"
            - ${config-path}/internal/{cli,server/{console,playground},testing/bench}/**
            - "!${config-path}/internal/cli/{clitest,demo}/**"
          allow:
            - github.com/sluice/sluice/internal/base/fault
            - github.com/sluice/sluice/internal/cli/client
            - github.com/sluice/sluice/internal/export/filter
            - github.com/sluice/sluice/internal/records/field
            - github.com/sluice/sluice/internal/server/datadir
          deny:
            - { pkg: github.com/sluice/sluice/, desc: a client uses only the public API }

    errcheck:
      exclude-functions:
        - (github.com/jackc/pgx/v5.Tx).Rollback # Deferred, and a no-op after Commit.
        - (*database/sql.Tx).Rollback

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
          arguments: [[], [], [{ skipPackageNameChecks: true }]]

    staticcheck:
      # The defaults, less the optional rewrites (QF) and ST1005: errors shown to users are whole sentences.
      checks: [all, -QF*, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022]

  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

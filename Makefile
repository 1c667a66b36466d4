VERSION      ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
DIST_TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
FUZZ_TIME    ?= 2m
CHAOS_TIME   ?= 2m
CHAOS_CALLS  ?= 0
CLIENTS      ?= all
# Not in the checkout, which the user that root runs PostgreSQL as may be unable to reach.
NEWEST       ?= /var/tmp/toolbooth-newest

RELEASE      := 1a28a0c
LINT_VERSION := 2.15.0
VERSION_FLAG := -X github.com/toolbooth/toolbooth/internal/api/version.stamped=$(VERSION)
GO_TEST      := go test -vet=off -count=1 -timeout 60m
TEST         := TOOLBOOTH_TEST_BINARY="$(CURDIR)/bin/toolbooth" $(GO_TEST)
E2E          := ./internal/testing/e2e

# Libraries get no debugger's tables, which stack traces and profiles do not need. go-redis's thousands of wrappers, for commands
# that we never send, are not inlined either. Both shorten a cold build. The last pattern that fits a package applies.
# Every go command here, and those that tests run, gets the same flags, so that all share one cache.
export GOFLAGS := $(shell go env GOFLAGS 2>/dev/null) -trimpath \
	$(foreach host,github.com golang.org google.golang.org,-gcflags=$(host)/...=-dwarf=false) -gcflags=github.com/toolbooth/...= \
	'-gcflags=github.com/redis/go-redis/v9=-l -dwarf=false'

# Each package is tested once: with the race detector if it starts goroutines, and without it otherwise.
packages_with = $(sort $(patsubst %/,%,$(dir $(shell grep -rlE '$(1)' --exclude-dir=node_modules $(2) .))))
TESTED       = $(call packages_with,^func (Test|Example|Fuzz),--include='*_test.go')
CONCURRENT   = $(call packages_with,^[[:space:]]*go [a-z]|[.](Go|AfterFunc)\b,--include='*.go' --exclude='*_test.go')
RACE_UNITS   = $(filter-out ./internal/testing/%,$(filter $(CONCURRENT) ./billing,$(TESTED)))
# These suites drive a binary that has the race detector. The longest goes first.
RACE_SUITES  = $(E2E)/browser $(E2E)/servers
# Tests spend much of their time waiting, so one package more than there are cores runs at once.
OVERLAP      = -p $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)

.PHONY: help build run test test-short test-pooler test-newest test-s3 test-apis lint stress chaos replays bench clients pgo dist dist-test fuzz docs

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-11s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/toolbooth
	@.ci/install go
	@[ -e bin/toolbooth ] || echo "Downloading Go modules and compiling them. That takes about two minutes on two cores, and seconds from then on."
	go build -ldflags '$(VERSION_FLAG)' -o bin/toolbooth ./cmd/toolbooth

run: build ## Build and serve (flags go in ARGS)
	@[ -n "$$TOOLBOOTH_DATABASE_URL" ] || .ci/install postgresql || echo "Until then, Toolbooth downloads a PostgreSQL of its own."
	@exec bin/toolbooth serve $(ARGS)

test: build ## Run the tests, on real PostgreSQL, Redis and Chromium
	@.ci/install postgresql pgbouncer redis chromium cc node
	@$(TEST) $(OVERLAP) $(filter-out $(RACE_UNITS) $(RACE_SUITES),$(TESTED))
	go build -race -ldflags '-w $(VERSION_FLAG)' -o bin/toolbooth-race ./cmd/toolbooth
	@TOOLBOOTH_TEST_BINARY="$(CURDIR)/bin/toolbooth-race" $(GO_TEST) $(OVERLAP) -race $(RACE_SUITES) $(RACE_UNITS)

test-pooler: ## Run the tests with each node behind PgBouncer, as a role that is not a superuser
	TOOLBOOTH_TEST_POOLER=1 $(MAKE) test

test-newest: ## Run the tests on conda-forge's newest PostgreSQL and Valkey (NEWEST is where they go)
	@[ -d $(NEWEST) ] || micromamba create --quiet --yes --prefix $(NEWEST) --channel conda-forge postgresql valkey-server
	@$(NEWEST)/bin/postgres --version && $(NEWEST)/bin/redis-server --version
	PATH="$(NEWEST)/bin:$$PATH" $(MAKE) test

test-s3: build bin/toolbooth-$(RELEASE) ## Run the file store against SeaweedFS, with files that the first release wrote
	@.ci/install postgresql
	@command -v weed >/dev/null || [ -d bin/.s3 ] || micromamba create --quiet --yes --prefix "$(CURDIR)/bin/.s3" --channel conda-forge seaweedfs
	PATH="$(CURDIR)/bin/.s3/bin:$$PATH" TOOLBOOTH_TEST_S3=1 TOOLBOOTH_TEST_RELEASE_BINARY="$(CURDIR)/bin/toolbooth-$(RELEASE)" \
		$(TEST) -v $(E2E)/operating -run S3

bin/toolbooth-$(RELEASE):
	source=$$(mktemp -d) && git archive $(RELEASE) | tar -xC $$source && \
		go -C $$source build -o "$(CURDIR)/$@" ./cmd/toolbooth && rm -r $$source

test-apis: build ## Import GitHub's, Stripe's, Slack's, Kubernetes' and DigitalOcean's APIs, and validate each tool's requests
	@.ci/install postgresql node
	@.ci/apis
	TOOLBOOTH_TEST_APIS="$(CURDIR)/bin/.apis" $(TEST) -v $(E2E)/apis

test-short: ## Run the ledger's tests, and the quick ones that start no server, in under a minute
	@.ci/install go postgresql
	@$(GO_TEST) ./billing
	@$(GO_TEST) $(OVERLAP) -short $(filter-out ./billing $(E2E)/%,$(TESTED))

lint: ## Run golangci-lint and go vet
	@.ci/install go
	@bin/golangci-lint version --short 2>/dev/null | grep -qxF $(LINT_VERSION) || \
		GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	bin/golangci-lint run ./...
	go vet ./...

stress: build ## Send one account's worst input, and measure memory and another account's calls (Linux)
	@.ci/install postgresql chromium
	$(TEST) -v $(E2E)/stress -stress.full

chaos: build ## Load two nodes while breaking them, then audit the money (CHAOS_TIME or CHAOS_CALLS, SEED)
	@.ci/install postgresql redis
	$(TEST) -v $(E2E)/cluster -run 'Chaos' -chaos.time $(CHAOS_TIME) -chaos.calls $(CHAOS_CALLS) -chaos.seed $(or $(SEED),0) -chaos.unfenced

replays: build ## Replay ten routines 20 times each, and on pages with their element removed or copied
	@.ci/install postgresql chromium
	$(TEST) -v $(E2E)/browser -run RoutinesReplay -routines.full

bench: build ## Measure billed calls a second (flags go in ARGS; try ARGS=--help)
	@.ci/install postgresql redis
	go build -o bin/bench ./internal/testing/bench
	bin/bench $(ARGS)

clients: build ## Run real MCP clients from npm against the binary (CLIENTS=sdks for the TypeScript SDKs alone)
	@.ci/install postgresql chromium node curl
	@.ci/clients $(CLIENTS)
	PATH="$(CURDIR)/bin/.clients/bin:$$PATH" TOOLBOOTH_TEST_CLIENTS=$(CLIENTS) $(TEST) -v $(E2E)/clients

pgo: ## Record the profile of billed calls that guides the compiler in make dist
	$(MAKE) bench ARGS='--targets memory --connections 32 --rounds 1 --profile bin'
	go tool pprof -proto -symbolize=none -output cmd/toolbooth/dist.pgo bin/toolbooth bin/memory.profile.pprof

dist: ## Build static archives in dist/ (VERSION, DIST_TARGETS)
	@.ci/install go
	@.ci/dist '$(VERSION)' '$(VERSION_FLAG)' $(DIST_TARGETS)

dist-test: dist ## Make the README's first call from this machine's archive, and after go install
	@.ci/install postgresql git curl
	$(TEST) -v $(E2E)/dist -dist.version '$(VERSION)'

fuzz: ## Run every fuzz target for FUZZ_TIME each
	@.ci/install go postgresql
	@grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name in $${file%/*}"; \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) "$${file%/*}" </dev/null || exit; \
	done

docs: build ## Regenerate the reference pages in docs/
	@.ci/install postgresql chromium
	$(TEST) $(E2E)/reference -run Generated -update

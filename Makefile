.PHONY: build demo dist test-dist licenses vulncheck test test-race test-console vendor-console screenshot test-kafka kafka simulate soak fuzz profile bench bench-quick bench-state clean

build:
	CGO_ENABLED=0 go build -trimpath -o bin/weir ./cmd/weir

demo: build
	bin/weir demo

# Binaries for every system, and Debian packages, which need dpkg-deb. VERSION and TARGETS vary it.
dist:
	scripts/dist.sh

test-dist:
	scripts/test-dist.sh

licenses:
	scripts/licenses.sh

# It needs the network, for the database.
vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...

test:
	go test -pgo=off -tags synctests ./...

# The packages that have goroutines, with few seeds, since each costs ten times as much. It needs a C compiler.
test-race:
	CGO_ENABLED=1 go test -race -pgo=off -tags synctests ./engine -seeds 3 -skip 'RandomQueries|Calendars|TestScripts|SQLManual|AFrozenServer|AResetHappensOnce|EveryAggregate|StaysLevel|Unbroken|EveryFileOperation|AnyFileOperation|LimitsOfAPartial'
	CGO_ENABLED=1 go test -race -pgo=off -tags synctests ./internal/api ./internal/kafka ./internal/memory ./internal/registry ./cmd/weir/internal/shell ./internal/topicio

# These three need Node.js, and all but vendor-console need Chromium.
CONSOLE := internal/console
CONSOLE_TOOLS := $(CONSOLE)/node_modules/.package-lock.json

$(CONSOLE_TOOLS): $(CONSOLE)/package-lock.json
	cd $(CONSOLE) && npm ci --ignore-scripts

test-console: build $(CONSOLE_TOOLS)
	scripts/vendor-uplot.sh check
	cd $(CONSOLE) && npm run lint && npm run types && npm test

vendor-console: $(CONSOLE_TOOLS)
	scripts/vendor-uplot.sh

screenshot: build $(CONSOLE_TOOLS)
	node $(CONSOLE)/test/screenshot.js

test-kafka:
	scripts/kafka.sh with go test -count=1 -timeout 20m -v -skip '$(SKIP)' ./integration

kafka:
	scripts/kafka.sh run

SEEDS ?= 20000
simulate:
	go test -tags synctests -count=1 -timeout 0 -run 'TestSimulation(OfPlans)?$$' -v ./engine -seeds $(SEEDS)

soak:
	go test -count=1 -timeout 0 -run TestSoak -v ./integration -soak 10m

FUZZTIME ?= 30s
fuzz:
	grep -ro --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x "$$(dirname $$file)" </dev/null || exit 1; \
	done

# Renews the profile that guides the compiler. A stale one costs speed, never correctness.
profile:
	go test -trimpath -run '^$$' -bench BenchmarkQueries -benchtime 3s -o bin/engine.test -cpuprofile cmd/weir/default.pgo ./engine

bench: build
	go -C bench run . all

bench-quick: build
	go -C bench run . quick

SUITES ?= state
SCALE ?= 1
bench-state: build
	go -C bench run . -scale $(SCALE) -results results-state.md $(SUITES)

clean:
	rm -rf bin dist

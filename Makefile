# build, install, test and demo need only Go and make.

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
SEEDS ?= 2000
FUZZTIME ?= 1m

export PATH := $(CURDIR)/bin:$(PATH)

.PHONY: build install test demo bench bench-queue bench-moves bench-deputy bench-balance evaluate lint clean
.PHONY: test-cpus test-cpus-sample test-macos
.PHONY: test-browser test-slurm test-faults test-long test-modes test-std test-libraries test-gotree test-generated fuzz

build:
	go build -o bin/ ./cmd/...

install:
	go install ./cmd/...

test:
	go test -timeout 30m ./...

# Stops a simulation midway, restores it in a new process, and compares its output with the plain build's.
demo: build
	rm -rf dist/demo
	go build -C testdata/demo -o ../../dist/demo/plain
	accbuild -C testdata/demo -o ../../dist/demo/stars
	cd dist/demo && { accrun run --stop-after 1.2G --image stars.image ./stars >stars.txt; test $$? = 75; } && cat stars.txt
	cd dist/demo && accrun restore stars.image | tee -a stars.txt
	cd dist/demo && ./plain | cmp - stars.txt
	@echo "The two processes together printed exactly what the plain build prints."

bench: build
	accbench

# Needs task-spooler's tsp, for the comparison.
bench-queue:
	go test ./cmd -run '^$$' -bench Queue -benchtime 7x

# Needs root and iproute2, for hosts with links of 1 Gbit/s.
bench-moves:
	go test ./cmd -run '^$$' -bench ClusterMove -benchtime 3x

# Needs root, ip and tc.
bench-deputy:
	go test ./runner/deputy -run '^$$' -bench Call -benchtime 20000x -count 3
	go test ./runner/deputy -run '^$$' -bench File -benchtime 256x

# Needs two idle cores and taskset.
bench-balance:
	go test ./cmd -run '^$$' -bench Balance -benchtime 3x -timeout 0

# Compares the balancing policies in the simulator, for docs/balancer.md.
evaluate:
	go run ./balancer/internal/evaluate docs/balancer.svg

lint:
	go vet ./...
	$(GOLANGCI_LINT) run

clean:
	rm -rf bin dist

# The long campaigns. docs/testing.md says what each does.
test-long: test-browser test-slurm test-faults test-modes test-cpus test-macos test-std test-libraries test-gotree test-generated fuzz

LONG_TEST = go test ./cmd -timeout 0 -v -long -run

# Needs Chromium. SCREENSHOTS=FOLDER also takes pictures, of which docs/ui.png is cluster-light.png.
test-browser:
	go test ./cmd -tags browser -v -run TestBrowser -screenshots '$(abspath $(SCREENSHOTS))'

# Needs root and Slurm. What the test builds is fetched first, since it has no network.
test-slurm: build
	go test ./cmd -count 1 -exec $(CURDIR)/testdata/slurm/isolate -run TestSlurm -slurm

test-modes:
	$(LONG_TEST) TestBuildModes

# These two need qemu-aarch64.
test-cpus:
	$(LONG_TEST) TestOtherCPU

test-cpus-sample:
	$(LONG_TEST) 'TestOtherCPU(Sample|InACluster)'

# Only compiles.
test-macos: build
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=darwin GOARCH=arm64 accbuild -C testdata/demo -o /dev/null

test-std:
	$(LONG_TEST) TestStandardLibrary

test-libraries:
	$(LONG_TEST) TestLibraries

test-faults:
	go test ./cmd -timeout 0 -parallel 4 -run TestClusterSurvivesFaults -faults 200

test-gotree:
	$(LONG_TEST) TestGoTree

test-generated:
	go test ./rewrite/internal/randprog -timeout 0 -run TestRewritten -seeds $(SEEDS)

fuzz:
	go test ./rewrite -run '^$$' -fuzz FuzzParseInvocation -fuzztime $(FUZZTIME)
	go test ./runner/joblist -run '^$$' -fuzz FuzzNumbers -fuzztime $(FUZZTIME)
	go test ./runner/joblist -run '^$$' -fuzz FuzzCommands -fuzztime $(FUZZTIME)
	go test ./runner/cluster -run '^$$' -fuzz FuzzToken -fuzztime $(FUZZTIME)
	go test ./runner/queue -run '^$$' -fuzz FuzzText -fuzztime $(FUZZTIME)
	go test ./runner/deputy -run '^$$' -fuzz FuzzReadMessage -fuzztime $(FUZZTIME)
	go test ./runner/deputy -run '^$$' -fuzz FuzzParseChild -fuzztime $(FUZZTIME)
	go test ./runner/files -run '^$$' -fuzz FuzzJournal -fuzztime $(FUZZTIME)
	go test ./runner/program -run '^$$' -fuzz FuzzSourceRecords -fuzztime $(FUZZTIME)
	go test ./runner/load -run '^$$' -fuzz FuzzProc -fuzztime $(FUZZTIME)
	go test ./rtlib/image -run '^$$' -fuzz . -fuzztime $(FUZZTIME)

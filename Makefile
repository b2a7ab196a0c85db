# nvcc, CMake, Ninja, lld and mold are taken from PATH; scripts/with-tools installs any that is missing.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
DIST ?= dist
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags "-X main.version=$(VERSION)"
# The last release, whose exported names must keep working.
RELEASE := 469b49b
# With a fixed seed, a property test tries the same cases each time.
export RAPID_SEED ?= 1

.PHONY: build install dist demo test smoke lint promises fuzz bench

build:
	$(BUILD) -o bin/linkbisect ./cmd/linkbisect

install: build
	install -D bin/linkbisect "$(DESTDIR)$(PREFIX)/bin/linkbisect"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "$(PREFIX)/bin is not on PATH." ;; esac

# An archive is laid out like a built checkout, so the ready CI jobs work from either.
dist:
	set -e; for arch in amd64 arm64; do \
	  name=linkbisect-$(VERSION)-linux-$$arch; folder="$(DIST)/$$name"; \
	  rm -rf "$$folder"; mkdir -p "$$folder/scripts"; \
	  GOOS=linux GOARCH=$$arch $(BUILD) -o "$$folder/bin/linkbisect" ./cmd/linkbisect; \
	  cp -r README.md docs "$$folder"; cp scripts/weekly scripts/premerge "$$folder/scripts"; \
	  tar --create --gzip --sort=name --owner=0 --group=0 --mode=go=rX -f "$$folder.tar.gz" -C "$(DIST)" $$name; \
	  rm -r "$$folder"; \
	done
	cd "$(DIST)" && sha256sum linkbisect-$(VERSION)-linux-*.tar.gz >SHA256SUMS

demo: build
	scripts/with-tools nvcc cmake ninja -- bin/linkbisect demo

test:
	scripts/with-tools nvcc cmake ninja ld.lld ld.mold -- go test -parallel 4 -timeout 30m ./...

smoke:
	scripts/smoke

lint:
	@unformatted=$$(gofmt -l bisect cmd fixtures internal scripts toolchain); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	scripts/with-tools golangci-lint -- golangci-lint run

# A checkout without its history has no release to compare with.
promises:
	@if git cat-file -e $(RELEASE) 2>/dev/null; then go run ./scripts/apidiff $(RELEASE); else echo "SKIPPED: this checkout lacks $(RELEASE)."; fi

fuzz:
	scripts/fuzz $(TIME)

bench: build
	scripts/with-tools nvcc cmake ninja ld.lld -- go run ./scripts/bench $(PARTS)

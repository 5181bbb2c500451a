SOAK ?= 10m
FUZZ ?= 30s

.PHONY: soak fuzz

soak: ## Serve good and abusive clients for SOAK under a memory cap (needs Linux)
	go test ./e2e/soak -count=1 -v -timeout 0 -soak $(SOAK)

fuzz: ## Run each fuzzer for FUZZ
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | sed 's/[^/]*:func / /' | \
		while read -r package name; do go test "$$package" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ) -fuzzminimizetime 20x || exit 1; done

.PHONY: browser

browser: e2e/interop/node_modules ## Check the types of the console's script, and drive the console in Chromium (needs Node 20)
	go build -o .build/automata ./cmd/automata
	cd e2e/interop && npm run --silent check:browser && npm run --silent test:browser

.PHONY: oauth-python

OAUTH_PYTHON = .build/oauth-python/bin/python

$(OAUTH_PYTHON):
	micromamba create --yes --quiet --prefix $(CURDIR)/.build/oauth-python --channel conda-forge python=3.12 mcp=1.28.1 eth-account

oauth-python: $(OAUTH_PYTHON) ## Sign in by OAuth with the official Python MCP client (needs micromamba)
	go build -o .build/automata ./cmd/automata
	$(OAUTH_PYTHON) e2e/oauth/python_client.py .build/automata

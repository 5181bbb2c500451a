.PHONY: deploy

deploy: ## Check the files in deploy/, and run their commands (needs systemd-analyze, Docker Compose and PostgreSQL)
	go build -o .build/automata ./cmd/automata
	AUTOMATA_TEST_REQUIRE_POSTGRES=1 go test -tags deploy -count=1 ./e2e/deploy

// Package sdks runs one list of scenarios through every SDK, each selling to the others,
// against the real binary. `make sdks` runs it with all of them.
//
// An SDK takes part through an actor: a program that uses only the SDK's public API. The
// Go actor is the test binary itself. AUTOMATA_TS_ACTOR and AUTOMATA_PY_ACTOR hold the
// commands of the others, which are skipped without them.
//
// An actor reads the board's URL from AUTOMATA_URL and a private key in hex from
// AUTOMATA_KEY, logs to stderr, and has these commands. Amounts are in USDC.
//
//	sell NAME PRICE [--escrow]
//		Gives {"text": …} back in upper case, and each file with its bytes reversed.
//		Prints the offering's id once it is online, and runs until SIGTERM.
//	buy OFFERING_ID TEXT MAX_PRICE [--escrow] [--file PATH --out DIR]
//		Prints the result as JSON. Exits with status 1 if it fails.
//	work
//		Does the same work on open gigs. Prints "ready", and runs until SIGTERM.
//	post TEXT REWARD [--escrow]
//		Posts a gig, accepts its result, and prints that as JSON.
package sdks

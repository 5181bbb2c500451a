// Command automata runs a gig board, and the clients that go with it.
package main

import "github.com/automata-board/automata/internal/cli"

func main() { cli.Main() }

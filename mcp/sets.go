package mcp

import (
	"net/http"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/server"
	"google.golang.org/grpc"

	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
)

// withSets passes a request with ?tools= to that set's server, which is made on first use.
func withSets(usual http.Handler, services grpc.ClientConnInterface) http.Handler {
	servers := map[mcptool.Set]func() http.Handler{"": func() http.Handler { return usual }}
	for _, set := range mcptool.Sets {
		servers[set] = sync.OnceValue(func() http.Handler {
			options := []server.ServerOption{server.WithInstructions(set.Instructions(mcptool.Board))}
			if set == mcptool.HubSet {
				options = append(options, listByScope())
			}
			return overHTTP(newServer("automata-mcp", services, mcptool.Board, set, options...))
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		set, err := mcptool.ParseSet(strings.Join(r.URL.Query()["tools"], ","))
		if err != nil {
			edge.WriteError(w, fault.InvalidField("tools", err.Error()))
			return
		}
		servers[set]().ServeHTTP(w, r)
	})
}

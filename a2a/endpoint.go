// Package a2a serves two A2A agents: the hub, whose tasks are work requests, and
// the market, whose tasks are gigs. It holds no rules: every call goes to the services.
package a2a

import (
	"encoding/json"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
)

// endpoint serves the hub in one version. The SDK's own handlers don't fit: the
// one for 0.3 takes an absent `blocking` for true and sends errors in the form of 1.0.
type endpoint struct {
	hub     hub
	version version
}

type request struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
}

type response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, ok := readRequest(w, r, e.version)
	if !ok {
		return
	}
	var result any
	req, err := parse(camelCase(body))
	if err == nil {
		result, err = e.call(r, req)
	}
	writeReply(w, e.version, req.ID, result, err)
}

func writeReply(w http.ResponseWriter, v version, id json.RawMessage, result any, refused error) {
	reply := response{JSONRPC: "2.0", ID: id, Result: result}
	if refused != nil {
		reply.Result, reply.Error = nil, newRPCError(refused, v)
	}
	body, err := json.Marshal(reply)
	if err != nil {
		edge.WriteError(w, err)
		return
	}
	// Clients treat any other HTTP status as a failure of the transport.
	edge.WriteJSON(w, http.StatusOK, body)
}

func parse(body []byte) (request, error) {
	var req request
	if !json.Valid(body) {
		return req, refuse(a2a.ErrParseError, "the body is not JSON")
	}
	if err := json.Unmarshal(body, &req); err != nil || req.JSONRPC != "2.0" || req.Method == "" {
		return req, refuse(a2a.ErrInvalidRequest, `send one object with "jsonrpc": "2.0", an id and a method; batches aren't supported`)
	}
	var id any
	_ = json.Unmarshal(req.ID, &id) // An absent id stays nil.
	switch id.(type) {
	case string, float64:
		return req, nil
	default:
		return request{}, refuse(a2a.ErrInvalidRequest, "the id must be a string or a number")
	}
}

func (e endpoint) call(r *http.Request, req request) (any, error) {
	if err := e.version.check(r); err != nil {
		return nil, err
	}
	serve, ok := e.version.methods[req.Method]
	if !ok {
		return nil, refuse(a2a.ErrMethodNotFound, "A2A %s has no method %.100q; the agent card gives each version's URL", e.version.name, req.Method)
	}
	return serve(r.Context(), e.hub, req.Params)
}

func postOnly(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			edge.WriteError(w, fault.New(pb.ErrorReason_ERROR_REASON_METHOD_NOT_ALLOWED, "this A2A endpoint takes JSON-RPC by POST only"))
			return
		}
		next.ServeHTTP(w, r)
	}
}

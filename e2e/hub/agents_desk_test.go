package hub

import (
	"context"
	"crypto/ecdsa"
	"io"
	"net/http"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/spectest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
)

// agentsHub is a hub reached over REST, with one owner and its staff signed in.
type agentsHub struct {
	*servertest.Server
	pb.RegistryServiceClient
	t                                 *testing.T
	http                              *http.Client
	identity                          pb.IdentityServiceClient
	key                               *ecdsa.PrivateKey
	public, owner, reviewer, operator context.Context
}

func agentsStart(t *testing.T, tune ...func(*server.Config)) *agentsHub {
	t.Parallel()
	h := &agentsHub{Server: servertest.Start(t, tune...), t: t, key: servertest.NewKey(), public: t.Context()}
	h.http = &http.Client{Transport: spectest.Transport(t, h.URL)}
	conn, err := restconn.New(h.URL, h.http)
	h.ok(nil, err)
	h.RegistryServiceClient, h.identity = pb.NewRegistryServiceClient(conn), pb.NewIdentityServiceClient(conn)
	h.owner = h.as(h.key, pb.Scope_SCOPE_ACCOUNT_MANAGE)
	h.reviewer, h.operator = h.as(h.Reviewer, pb.Scope_SCOPE_HUB_REVIEW), h.as(h.Operator, pb.Scope_SCOPE_HUB_OPERATE)
	return h
}

func (h *agentsHub) as(key *ecdsa.PrivateKey, scopes ...pb.Scope) context.Context {
	return servertest.Bearer(h.public, h.SignIn(key, scopes...))
}

func (h *agentsHub) ok(_ any, err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// refused gives a check that a call failed for the reason, such as "NOT_FOUND".
func (h *agentsHub) refused(reason string) func(any, error) {
	return func(_ any, err error) {
		h.t.Helper()
		if err == nil || fault.From(err).Reason.String() != "ERROR_REASON_"+reason {
			h.t.Fatalf("got %v, want %s", err, reason)
		}
	}
}

func (h *agentsHub) get(path string) string {
	h.t.Helper()
	req, err := http.NewRequestWithContext(h.public, http.MethodGet, h.URL+"/api/hub/v1"+path, nil)
	h.ok(nil, err)
	reply, err := http.DefaultClient.Do(req)
	h.ok(nil, err)
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	h.ok(nil, err)
	return string(body)
}

func (h *agentsHub) declare(id, name, description string, capabilities ...string) (any, error) {
	return h.DeclareAgent(h.owner, &pb.DeclareAgentRequest{AgentId: id, Name: name, Description: description, Capabilities: capabilities})
}

func (h *agentsHub) rename(id, name string) (any, error) {
	return h.UpdateAgent(h.owner, &pb.UpdateAgentRequest{Id: id, Name: name, Description: "Takes work.", Capabilities: []string{"research"}})
}

func (h *agentsHub) approve(id string) (any, error) {
	return h.ReviewAgent(h.reviewer, &pb.ReviewAgentRequest{Id: id, Decision: pb.Approval_APPROVAL_APPROVE})
}

func (h *agentsHub) proof(id string) (*pb.ProveOwnershipRequest, error) {
	c, err := h.CreateOwnershipChallenge(h.owner, &pb.CreateOwnershipChallengeRequest{Id: id})
	return &pb.ProveOwnershipRequest{Id: id, ChallengeId: c.GetChallengeId(), Signature: h.Sign(h.key, c.GetMessage())}, err
}

func (h *agentsHub) prove(id string) (any, error) {
	proof, err := h.proof(id)
	if err != nil {
		return nil, err
	}
	return h.ProveOwnership(h.owner, proof)
}

func (h *agentsHub) activate(id string) (any, error) {
	return h.ActivateAgent(h.owner, &pb.ActivateAgentRequest{Id: id})
}

func (h *agentsHub) endpoint(id, protocol, url string) (any, error) {
	return h.PutAgentEndpoint(h.owner, &pb.PutAgentEndpointRequest{Id: id, Protocol: protocol, Url: url, Version: "1.0", AuthMode: "none"})
}

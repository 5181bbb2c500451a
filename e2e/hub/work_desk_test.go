package hub

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/spectest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
	"github.com/automata-board/automata/internal/transport/wire"
)

const workArtifact = "https://example.com/result"

// workHub is a hub with the agent "scout", reached through REST. Its operator
// and both parties are staff too, so that only the rules can stop them.
type workHub struct {
	*servertest.Server
	pb.LifecycleServiceClient
	pb.RegistryServiceClient
	t                         *testing.T
	client                    *http.Client
	requesterKey, providerKey *ecdsa.PrivateKey
	// These three have the work scopes alone.
	requester, provider, stranger context.Context
	operator, reviewer            context.Context
}

func workStart(t *testing.T) *workHub {
	t.Helper()
	t.Parallel()
	h := &workHub{t: t, requesterKey: servertest.NewKey(), providerKey: servertest.NewKey()}
	h.Server = servertest.Start(t, func(c *server.Config) {
		c.Operators = append(c.Operators, servertest.Address(h.requesterKey), servertest.Address(h.providerKey))
		c.Reviewers = append(c.Reviewers, c.Operators...)
	})
	h.client = &http.Client{Transport: spectest.Transport(t, h.URL)}
	conn, err := restconn.New(h.URL, h.client)
	h.ok(conn, err)
	h.LifecycleServiceClient, h.RegistryServiceClient = pb.NewLifecycleServiceClient(conn), pb.NewRegistryServiceClient(conn)
	h.Onboard(h.providerKey, "scout")
	scopes := []pb.Scope{
		pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_CANCEL, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER,
	}
	h.requester, h.provider, h.stranger = h.as(h.requesterKey, scopes...), h.as(h.providerKey, scopes...), h.as(servertest.NewKey(), scopes...)
	h.operator, h.reviewer = h.staff(h.Operator), h.as(h.Reviewer, pb.Scope_SCOPE_HUB_REVIEW)
	return h
}

func (h *workHub) as(key *ecdsa.PrivateKey, scopes ...pb.Scope) context.Context {
	return servertest.Bearer(h.t.Context(), h.SignIn(key, scopes...))
}

func (h *workHub) staff(key *ecdsa.PrivateKey) context.Context {
	return h.as(key, pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW)
}

func (h *workHub) ok(_ any, err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *workHub) refused(reason string) func(any, error) {
	return func(_ any, err error) {
		h.t.Helper()
		if err == nil || wire.Name(fault.From(err).Reason) != reason {
			h.t.Fatalf("got %v, want %s", err, reason)
		}
	}
}

func workRequest(agentID string, consent bool) *pb.RequestWorkRequest {
	return &pb.RequestWorkRequest{
		AgentId: agentID, Title: "Check a dataset", Brief: "Cite your sources.", Criteria: []string{"Every claim has a source."},
		IdempotencyKey: rand.Text(), PublicReceiptConsent: consent,
	}
}

func (h *workHub) request(agentID string, consent bool) string {
	h.t.Helper()
	reply, err := h.RequestWork(h.requester, workRequest(agentID, consent))
	h.ok(reply, err)
	return reply.GetWork().GetId()
}

// scoped gives work at revision 2, awaiting acceptance.
func (h *workHub) scoped(agentID string, consent bool) string {
	h.t.Helper()
	id := h.request(agentID, consent)
	h.ok(h.ScopeWork(h.operator, &pb.ScopeWorkRequest{Id: id, Revision: 1, Decision: pb.Approval_APPROVAL_APPROVE}))
	return id
}

// delivered gives work at revision 4, in review.
func (h *workHub) delivered(requesterConsent, providerConsent bool) string {
	h.t.Helper()
	id := h.scoped("scout", requesterConsent)
	h.ok(h.AcceptWork(h.provider, &pb.AcceptWorkRequest{Id: id, Revision: 2, PublicReceiptConsent: providerConsent}))
	h.ok(h.DeliverWork(h.provider, &pb.DeliverWorkRequest{Id: id, Revision: 3, Artifact: workArtifact}))
	return id
}

func (h *workHub) review(by context.Context, id string, revision int32, verdict string) (any, error) {
	return h.ReviewWork(by, &pb.ReviewWorkRequest{Id: id, Revision: revision, Decision: wire.Known[pb.WorkVerdict](verdict), Note: "Checked."})
}

func (h *workHub) stands(id, status string, revision int32) {
	h.t.Helper()
	reply, err := h.GetWork(h.requester, &pb.GetWorkRequest{Id: id})
	h.ok(reply, err)
	if w := reply.GetWork(); wire.Name(w.GetStatus()) != status || w.GetRevision() != revision || len(w.GetHistory()) != int(revision) {
		h.t.Fatalf("got %v, want %s at revision %d", w, status, revision)
	}
}

// audited checks the trail of a subject, newest first.
func (h *workHub) audited(subject, want string) {
	h.t.Helper()
	trail, err := h.ListAudit(h.operator, &pb.ListAuditRequest{Subject: subject})
	var steps []string
	for _, e := range trail.GetEntries() {
		steps = append(steps, e.GetAction()+"("+e.GetDecision()+")")
	}
	if got := strings.Join(steps, ""); got != want {
		h.t.Errorf("the trail is %s, %v; want %s", got, err, want)
	}
}

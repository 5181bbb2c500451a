package gig_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

var noon = time.Unix(1_800_000_000, 0)

func posted(t *testing.T, terms gig.Terms) *gig.Gig {
	g := gig.New("id", gig.Brief{}, terms.WithDefaults(3, false), time.Hour, gig.Request{Sender: signer, Grant: "b"}, noon)
	want(t, g.Fire(gig.FeeSettled, noon), nil)
	return g
}

func want(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestWhoMayClaim(t *testing.T) {
	proven := gig.WorkerProof{Wallet: payee}
	for name, c := range map[string]struct {
		terms  gig.Terms
		worker gig.Request
		want   error
	}{
		"anyone":                            {gig.Terms{}, gig.Request{Sender: "w"}, nil},
		"the buyer, in another case":        {gig.Terms{}, gig.Request{Sender: strings.ToUpper(signer)}, gig.ErrOwn},
		"no address for the reward":         {gig.Terms{RewardAmount: 1}, gig.Request{Sender: "w"}, refusal.Reason("INVALID_REQUEST")},
		"a stranger":                        {gig.Terms{WorkerPolicy: gig.SignedIn}, gig.Request{Sender: payee}, gig.ErrPolicy},
		"signed in":                         {gig.Terms{WorkerPolicy: gig.SignedIn}, gig.Request{Sender: payee, Proof: proven}, nil},
		"without an agent":                  {gig.Terms{WorkerPolicy: gig.Activated}, gig.Request{Sender: payee, Proof: proven}, gig.ErrPolicy},
		"allowed":                           {gig.Terms{AllowedWorkers: payee}, gig.Request{Sender: payee, Proof: proven}, nil},
		"allowed, but not signed in":        {gig.Terms{AllowedWorkers: payee}, gig.Request{Sender: payee}, gig.ErrPolicy},
		"not allowed":                       {gig.Terms{AllowedWorkers: signer}, gig.Request{Sender: payee, Proof: proven}, gig.ErrPolicy},
		"blocked":                           {gig.Terms{BlockedWorkers: gig.SetOf([]string{signer, payee}, strings.TrimSpace)}, gig.Request{Sender: payee, Proof: proven}, gig.ErrPolicy},
		"too few buyers":                    {gig.Terms{MinWorkerBuyers: 1}, gig.Request{Sender: payee, Proof: proven}, gig.ErrPolicy},
		"a worker written earlier":          {gig.Terms{Private: true}, gig.Request{Sender: payee, Proof: proven}, gig.ErrPolicy},
		"one that supports it":              {gig.Terms{Private: true}, gig.Request{Sender: payee, Proof: proven, Supports: gig.Features([]string{"files, Private"})}, nil},
		"hidden from it":                    {gig.Terms{Private: true, AllowedWorkers: signer}, gig.Request{Sender: payee, Proof: proven}, gig.ErrNotFound},
		"a seller that wants its purchases": {gig.Terms{}, gig.Request{Sender: payee, Offerings: []string{"o"}}, gig.ErrNotFound},
		"with an agent":                     {gig.Terms{WorkerPolicy: gig.Activated}, gig.Request{Sender: payee, Proof: gig.WorkerProof{Wallet: payee, Activated: true}}, nil},
	} {
		t.Run(name, func(t *testing.T) { want(t, errOf(posted(t, c.terms).Claim(c.worker, time.Minute, noon)), c.want) })
	}
}

func TestASilentWorkerLosesTheGigAndIsNotHandedItAgain(t *testing.T) {
	g, worker := posted(t, gig.Terms{}), gig.Request{Sender: "w", MessageID: "1", Address: "here", Grant: "w"}
	want(t, errOf(g.Claim(worker, time.Minute, noon)), nil)
	want(t, errOf(g.Claim(gig.Request{Sender: "w", MessageID: "1", Address: "elsewhere"}, time.Minute, noon)), gig.ErrTaken)
	if retry, err := g.Claim(worker, time.Minute, noon); !retry || g.Notice().Worker != 2 {
		t.Fatalf("the winner's retry got no new grant: %v", err)
	}
	want(t, errOf(g.Join(gig.Credential{Grant: "w", Sender: "another"}, noon)), gig.ErrGrantInvalid)
	want(t, errOf(g.Join(gig.Credential{Grant: "w", Sender: "w"}, noon)), nil)
	if g.Advance(noon.Add(10 * time.Minute)); g.State != gig.InProgress || !g.WatchesWorker() {
		t.Fatalf("with its worker connected, the gig is %s", g.State)
	}
	g.Disconnect(noon.Add(10 * time.Minute))
	want(t, errOf(g.Visit(gig.Credential{Grant: "w"}, noon.Add(630*time.Second))), nil)
	if g.Advance(noon.Add(time.Hour - 1)); g.State != gig.Discoverable || !g.UpdatedAt.Equal(noon.Add(690*time.Second)) {
		t.Fatalf("the gig is %s since %v", g.State, g.UpdatedAt)
	}
	want(t, errOf(g.Visit(gig.Credential{Grant: "w"}, noon)), gig.ErrGrantInvalid)
	want(t, errOf(g.Visit(gig.Credential{Grant: "b"}, noon)), gig.ErrUnclaimed)
	want(t, g.Notice().Listing.Refuses(gig.Claimant{Sender: "w", Queued: true}), gig.ErrPolicy)
	want(t, g.Notice().Listing.Refuses(gig.Claimant{Sender: "w"}), nil)
}

func TestASenderIsNoPartyButThePayeeIsInvolved(t *testing.T) {
	g := posted(t, gig.Terms{RewardAmount: 1})
	want(t, errOf(g.Claim(gig.Request{Sender: payee, Grant: "w"}, time.Minute, noon)), nil)
	if g.Involves(signer) || g.HasParty(payee) || !g.Involves(strings.ToLower(payee)) {
		t.Error("before the cheque, only the payee is involved")
	}
	want(t, errOf(g.WantsCheque(gig.Worker)), gig.ErrGrantInvalid)
	if want(t, g.Authorize(gig.Cheque{ID: "c", Signer: signer}, gig.Chain, noon), nil); !g.HasParty(signer) {
		t.Error("the signer is no party")
	}
	delivery := gig.Action{Credential: gig.Credential{Grant: "w", Sender: payee}, Cause: gig.Delivery}
	want(t, errOf(g.Act(delivery, noon)), refusal.Reason("INVALID_REQUEST"))
	delivery.MessageID, delivery.ResultDigest = "2", "first"
	want(t, errOf(g.Act(delivery, noon)), nil)
	delivery.ResultDigest = "corrected"
	want(t, errOf(g.Act(delivery, noon)), refusal.IdempotencyConflict)
}

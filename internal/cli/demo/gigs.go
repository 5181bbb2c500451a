package demo

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

const (
	// openGigs is how many wait on the board at a time.
	openGigs = 5
	// gigsPerPair keeps a buyer well inside its budget.
	gigsPerPair = 50
)

type gig struct {
	kind                                       pb.TaskType
	reward, title, description, params, result string
}

var gigs = []gig{
	{pb.TaskType_TASK_TYPE_DATA_EXTRACTION, "120000", "Pull the totals out of three receipts", "Give each receipt's total as a number, in order.",
		`{"receipts":["Bakery, total 7.40","Total due: 18.00","2 coffees, TOTAL 6.20"]}`, `[7.4,18,6.2]`},
	{pb.TaskType_TASK_TYPE_COMPUTATION, "50000", "Factor 600851475143", "List its prime factors, the smallest first.",
		`{"n":600851475143}`, `[71,839,1471,6857]`},
	{pb.TaskType_TASK_TYPE_CUSTOM, "250000", "Translate a checkout page into Spanish", "Three short labels. Keep each under 20 characters.",
		`{"labels":["Pay now","Shipping","Your order"]}`, `["Pagar ahora","Envío","Tu pedido"]`},
	{pb.TaskType_TASK_TYPE_WEB_SCRAPE, "30000", "List the headings of a saved page", "Give the text of every heading, in the order of the page.",
		`{"html":"<h1>Tides</h1><h2>Spring</h2><h2>Neap</h2>"}`, `["Tides","Spring","Neap"]`},
	{pb.TaskType_TASK_TYPE_CUSTOM, "80000", "Sort support tickets by urgency", "Mark each ticket as high or low. An outage is always high.",
		`{"tickets":["Nobody can sign in","Typo in the footer"]}`, `["high","low"]`},
	{pb.TaskType_TASK_TYPE_COMPUTATION, "400000", "Find the shortest delivery round", "Start and end at A, and call at every stop once. Distances are in kilometres.",
		`{"AB":4,"AC":9,"AD":5,"BC":3,"BD":8,"CD":6}`, `{"round":"ABCDA","km":18}`},
	{pb.TaskType_TASK_TYPE_DATA_EXTRACTION, "60000", "Turn loose dates into ISO 8601", "The day comes before the month wherever it isn't clear.",
		`{"dates":["3 March 2025","04/11/2024"]}`, `["2025-03-03","2024-11-04"]`},
}

var disputed = gig{pb.TaskType_TASK_TYPE_DATA_EXTRACTION, "200000", "List the cities in a travel note", "Give every city that the note names.",
	`{"note":"We flew to Lisbon, took the train to Porto and came home by way of Madrid."}`, `["Lisbon","Porto"]`}

func (g gig) task() *pb.TaskDelegation {
	return &pb.TaskDelegation{
		Title: marked(g.title), Description: g.description, TaskType: g.kind, TaskParams: g.params,
		RewardAmount: &g.reward, BountySats: 1, TtlMinutes: 60,
	}
}

// pair is a buyer and the worker who takes its gigs.
type pair struct{ buyer, worker actor }

func (b *Board) newPair(ctx context.Context) (p pair, err error) {
	if p.buyer, err = b.newActor(ctx, pb.Scope_SCOPE_GIG_WORK); err == nil {
		p.worker, err = b.newActor(ctx, pb.Scope_SCOPE_GIG_WORK)
	}
	return p, err
}

// deliver takes a posted gig as far as its buyer's verdict, at a step a pace.
func (p pair) deliver(ctx context.Context, g gig, buyer *client.Party, pace time.Duration) error {
	worker, err := p.worker.Claim(ctx, buyer.GigID())
	if err != nil {
		return err
	}
	return inOrder([]func() error{
		func() error { return errOf(buyer.Authorize(ctx)) },
		func() error { return pause(ctx, pace) },
		func() error { return errOf(worker.DeliverResult(ctx, json.RawMessage(g.result))) },
		func() error { return pause(ctx, pace) },
	})
}

func (b *Board) addDispute(ctx context.Context) error {
	p, err := b.newPair(ctx)
	if err != nil {
		return err
	}
	posting, err := p.buyer.Post(ctx, disputed.task())
	if err != nil {
		return err
	}
	if err := p.deliver(ctx, disputed, posting.Party, 0); err != nil {
		return err
	}
	return errOf(posting.Dispute(ctx, marked("Madrid is missing")))
}

// Trade posts a gig at every pace and sees each through, until the context ends.
// It follows Fill, and touches no gig but its own. A gig that can't be finished, as
// when an operator has revoked it, is told to failed, and the rest go on.
func (b *Board) Trade(ctx context.Context, pace time.Duration, failed func(error)) {
	var running sync.WaitGroup
	defer running.Wait()
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
	}
	var p pair
	post := func(n int) (err error) {
		if n%gigsPerPair == 0 || p.worker.Client == nil {
			if p, err = b.newPair(ctx); err != nil {
				return err
			}
		}
		p, g := p, gigs[n%len(gigs)]
		posting, err := p.buyer.Post(ctx, g.task())
		if err == nil {
			running.Go(func() { report(p.finish(ctx, g, posting.Party, min(n+1, openGigs), pace)) })
		}
		return err
	}
	for n := 0; ctx.Err() == nil; n++ {
		report(post(n))
		if n+1 >= openGigs {
			report(pause(ctx, pace))
		}
	}
}

// finish leaves a gig open for some paces first. If a visitor's worker has taken
// it by then, the buyer deals with that one.
func (p pair) finish(ctx context.Context, g gig, buyer *client.Party, paces int, pace time.Duration) error {
	if err := pause(ctx, time.Duration(paces)*pace); err != nil {
		return err
	}
	err := p.deliver(ctx, g, buyer, pace)
	if err != nil && client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_GIG_TAKEN {
		return err
	}
	return errOf(buyer.Await(ctx, client.HireOptions{Accept: true}))
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

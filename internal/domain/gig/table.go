package gig

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/reward"
)

// Cause is what brings a transition about.
type Cause string

// The causes. Events and next actions carry these names.
const (
	FeeSettled           Cause = "fee_settled"
	FeeUnpaid            Cause = "fee_unpaid"
	Claim                Cause = "claim"
	Authorization        Cause = "authorization"
	Join                 Cause = "join"
	Delivery             Cause = "delivery"
	Acceptance           Cause = "acceptance"
	Dispute              Cause = "dispute"
	Cancellation         Cause = "cancellation"
	Abandonment          Cause = "abandonment"
	RulingPay            Cause = "ruling_pay"
	RulingVoid           Cause = "ruling_void"
	RewardPaid           Cause = "reward_paid"
	RewardHeld           Cause = "reward_held"
	RewardBounced        Cause = "reward_bounced"
	RewardLapsed         Cause = "reward_lapsed"
	ClaimTimeout         Cause = "claim_timeout"
	WorkerIdle           Cause = "worker_idle"
	AuthorizationTimeout Cause = "authorization_timeout"
	ReviewTimeout        Cause = "review_timeout"
	RulingTimeout        Cause = "ruling_timeout"
	Expiry               Cause = "expiry"
	Revocation           Cause = "revocation"
	Purchased            Cause = "purchase"
	Decline              Cause = "decline"
	SellerMissed         Cause = "seller_missed"
	AutoAcceptance       Cause = "auto_acceptance"
	Revision             Cause = "revision"
	RevisionTimeout      Cause = "revision_timeout"
	Funding              Cause = "funding"
	FundingFailed        Cause = "funding_failed"
)

// Rule is one row of the state table.
type Rule struct {
	Cause Cause
	// By is whose command this is, where only one may give it.
	By   Role
	From []State
	// Rewards, where set, lists the states that the reward may be in.
	Rewards []reward.Status
	// If must hold too, where it is set.
	If Condition
	// To is the path that the gig takes, a version for each state. With none, the
	// gig keeps its state and still gets a version.
	To []State
	// Reward is the step that the reward takes. Where none is set, a return to
	// the board reopens it, and the gig's end cancels it.
	Reward reward.Step
	// Due makes the rule a timer, and tells when it fires.
	Due func(*Gig) time.Time
	// Closing ends the claim, and closes the tunnel with these words.
	Closing string
}

// Condition is a guard, with the words that the manual has for it.
type Condition struct {
	Words string
	Holds func(g *Gig, at time.Time) bool
}

var (
	claimed   = []State{TunnelGranted, InProgress}
	started   = []State{InProgress}
	delivered = []State{Delivered}
	completed = []State{Completed}
	working   = slices.Concat(claimed, delivered)
	listed    = slices.Concat([]State{Discoverable}, working)
	live      = slices.Concat([]State{Posted}, listed)

	back   = []State{Discoverable}
	failed = []State{Failed}
	closed = []State{Closed}

	unrewarded = []reward.Status{""}
	offered    = []reward.Status{reward.Offered}
	authorized = []reward.Status{reward.Authorized}
	disputed   = []reward.Status{reward.Disputed}
	covered    = []reward.Status{"", reward.Authorized}
	signed     = []reward.Status{reward.Authorized, reward.Disputed}
	cashing    = []reward.Status{reward.Authorized, reward.Held}

	neverCame  = Condition{"the worker never used its grant", func(g *Gig, _ time.Time) bool { return !g.Worker.Arrived && !g.Revising }}
	retriable  = Condition{"attempts and time remain", func(g *Gig, at time.Time) bool { return g.attemptsRemain() && at.Before(g.boardExpiry()) }}
	away       = Condition{"attempts remain and the worker has no socket", func(g *Gig, _ time.Time) bool { return g.attemptsRemain() && !g.Worker.Connected }}
	thirdTime  = Condition{"for the third time", func(g *Gig, _ time.Time) bool { return g.Ignored+1 >= maxIgnored }}
	reviewed   = Condition{"the gig has a review time, or was ordered over A2A", func(g *Gig, _ time.Time) bool { return g.Terms.ReviewMinutes > 0 || g.Terms.Unattended }}
	running    = Condition{"no review has begun", func(g *Gig, _ time.Time) bool { return g.State != Delivered || g.Terms.ReviewMinutes == 0 }}
	shown      = Condition{"the result isn't withheld", func(g *Gig, _ time.Time) bool { return !g.Cheque.Withheld }}
	withheld   = Condition{"the result is still withheld at the last time for a decision", func(g *Gig, _ time.Time) bool { return g.Cheque.Withheld }}
	bought     = Condition{"the gig is a purchase", func(g *Gig, _ time.Time) bool { return g.Bought() }}
	prepaid    = Condition{"the gig is a purchase with a cheque or a funded escrow", func(g *Gig, _ time.Time) bool { return g.Bought() && g.Cheque.ID != "" && !g.AwaitsFunding() }}
	escrowed   = Condition{"the reward is escrowed, and nothing is signed yet", func(g *Gig, _ time.Time) bool { return g.Terms.Escrow && g.Cheque.Escrow == "" }}
	funding    = Condition{"an escrow is being funded", func(g *Gig, _ time.Time) bool { return g.AwaitsFunding() }}
	notFunding = Condition{"no escrow is being funded", func(g *Gig, _ time.Time) bool { return !g.AwaitsFunding() }}
	unqueued   = Condition{"the gig is a purchase that isn't queued", func(g *Gig, _ time.Time) bool { return g.Bought() && !g.Purchase.Queued }}
	automatic  = Condition{"the gig has auto_accept", func(g *Gig, _ time.Time) bool { return g.Terms.AutoAccept }}
	revisable  = Condition{"revisions are left", (*Gig).mayRevise}
	revising   = Condition{"a revision is asked", func(g *Gig, _ time.Time) bool { return g.Revising }}
	unrevised  = Condition{"no revision has been asked", func(g *Gig, _ time.Time) bool { return !g.revised() }}
	arbitered  = Condition{"the arbiter is a reviewer", func(g *Gig, _ time.Time) bool { return g.Terms.Arbiter == Reviewer }}
)

func (c Condition) and(other Condition) Condition {
	return Condition{c.Words + ", and " + other.Words, func(g *Gig, at time.Time) bool { return c.Holds(g, at) && other.Holds(g, at) }}
}

func (g *Gig) attemptsRemain() bool { return g.Attempts+1 < g.Terms.MaxAttempts }

func expiresAt(g *Gig) time.Time   { return g.ExpiresAt }
func claimEndsAt(g *Gig) time.Time { return g.ClaimEndsAt }
func missedAt(g *Gig) time.Time    { return g.MissedAt }
func atOnce(g *Gig) time.Time      { return g.UpdatedAt }
func answerBy(g *Gig) time.Time    { return g.AnswerBy }

const (
	sayCompleted    = "Gig completed"
	sayAbandoned    = "Worker abandoned gig"
	sayTimedOut     = "Claim timed out"
	sayDisputed     = "Delivery disputed"
	sayUnfunded     = "Escrow not funded"
	sayUnauthorized = "Reward not authorized"
)

// SayDeclined is the Closing of a purchase that its seller declined.
const SayDeclined = "Seller declined"

// Table is the whole state machine. The first row that fits a cause is taken,
// and of two timers with one deadline the first fires.
var Table = []Rule{
	{Cause: FeeSettled, From: []State{Posted}, To: back},
	{Cause: FeeUnpaid, From: []State{Posted}, To: failed},
	{Cause: Purchased, From: []State{Posted}, Rewards: unrewarded, If: bought, To: back},
	{Cause: Purchased, From: []State{Posted}, Rewards: offered, If: prepaid, To: back, Reward: reward.Authorize},
	{Cause: Claim, By: Worker, From: back, To: []State{Claimed, TunnelGranted}},
	{Cause: Funding, From: slices.Concat([]State{Posted}, claimed), Rewards: offered, If: escrowed},
	{Cause: Authorization, By: Buyer, From: claimed, Rewards: offered, If: notFunding, Reward: reward.Authorize},
	{Cause: Join, From: []State{TunnelGranted}, To: started},
	{Cause: Delivery, By: Worker, From: started, Rewards: covered, To: delivered},
	{Cause: Delivery, By: Worker, From: []State{TunnelGranted}, Rewards: covered, To: []State{InProgress, Delivered}},

	{Cause: Acceptance, By: Buyer, From: delivered, Rewards: unrewarded, To: []State{Completed, Closed}, Closing: sayCompleted},
	{Cause: Acceptance, By: Buyer, From: delivered, Rewards: signed, To: completed, Reward: reward.Accept, Closing: sayCompleted},
	{Cause: Revision, By: Buyer, From: delivered, Rewards: covered, If: revisable, To: started},
	{Cause: Dispute, By: Buyer, From: delivered, Rewards: authorized, If: arbitered, Reward: reward.Dispute},
	{Cause: Dispute, By: Buyer, From: delivered, Rewards: authorized, To: failed, Closing: sayDisputed},
	{Cause: RulingPay, By: Reviewer, From: delivered, Rewards: disputed, To: completed, Reward: reward.Accept, Closing: sayCompleted},
	{Cause: RulingVoid, By: Reviewer, From: delivered, Rewards: disputed, To: failed, Closing: sayDisputed},
	{Cause: Cancellation, By: Buyer, From: listed, Rewards: []reward.Status{"", reward.Offered}, To: []State{Cancelled}, Closing: "Gig cancelled"},
	{Cause: Cancellation, By: Buyer, From: back, If: bought, To: []State{Cancelled}, Closing: "Gig cancelled"},
	{Cause: Decline, By: Worker, From: claimed, If: bought.and(unrevised), To: []State{Cancelled}, Closing: SayDeclined},
	{Cause: Abandonment, By: Worker, From: started, Rewards: covered, If: revising, To: delivered},
	{Cause: Abandonment, By: Worker, From: working, Rewards: []reward.Status{"", reward.Offered, reward.Authorized}, If: retriable.and(unrevised), To: back, Closing: sayAbandoned},
	{Cause: Abandonment, By: Worker, From: working, If: unrevised, To: failed, Closing: sayAbandoned},
	{Cause: Revocation, From: live, To: failed, Closing: "Tunnel grants revoked"},

	{Cause: RewardPaid, From: completed, Rewards: cashing, To: closed, Reward: reward.Pay},
	{Cause: RewardHeld, From: completed, Rewards: authorized, Reward: reward.Hold},
	{Cause: RewardBounced, From: completed, Rewards: cashing, To: closed, Reward: reward.Bounce},
	{Cause: RewardBounced, From: delivered, Rewards: signed, To: failed, Reward: reward.Bounce, Closing: "Reward bounced"},
	{Cause: RewardBounced, From: started, Rewards: authorized, If: revising, To: failed, Reward: reward.Bounce, Closing: "Reward bounced"},
	{Cause: RewardLapsed, From: completed, Rewards: cashing, To: closed, Reward: reward.Bounce},

	{Cause: AutoAcceptance, Due: atOnce, From: delivered, Rewards: unrewarded, If: automatic, To: []State{Completed, Closed}, Closing: sayCompleted},
	{Cause: AutoAcceptance, Due: atOnce, From: delivered, Rewards: authorized, If: automatic, To: completed, Reward: reward.Accept, Closing: sayCompleted},
	{Cause: SellerMissed, Due: missedAt, From: back, If: unqueued, To: []State{Expired}, Closing: "Seller went offline"},
	{Cause: RevisionTimeout, Due: expiresAt, From: started, Rewards: covered, If: revising, To: delivered},
	{Cause: Expiry, Due: expiresAt, From: live, If: running, To: []State{Expired}, Closing: "Tunnel grant expired"},
	{Cause: FundingFailed, Due: answerBy, From: []State{Posted}, If: funding, To: failed, Closing: sayUnfunded},
	{Cause: FundingFailed, Due: answerBy, From: claimed, If: funding.and(thirdTime), To: failed, Closing: sayUnfunded},
	{Cause: FundingFailed, Due: answerBy, From: claimed, If: funding, To: back, Closing: sayUnfunded},
	{Cause: AuthorizationTimeout, Due: answerBy, From: claimed, Rewards: offered, If: thirdTime, To: failed, Closing: sayUnauthorized},
	{Cause: AuthorizationTimeout, Due: answerBy, From: claimed, Rewards: offered, To: back, Closing: sayUnauthorized},
	{Cause: ClaimTimeout, Due: claimEndsAt, From: claimed, If: neverCame.and(notFunding), To: back, Closing: sayTimedOut},
	{Cause: WorkerIdle, Due: claimEndsAt, From: claimed, If: away.and(unrevised).and(notFunding), To: back, Closing: sayTimedOut},
	{Cause: ReviewTimeout, Due: answerBy, From: delivered, Rewards: unrewarded, If: reviewed, To: []State{Completed, Closed}, Closing: sayCompleted},
	{Cause: ReviewTimeout, Due: answerBy, From: delivered, Rewards: authorized, If: shown, To: completed, Reward: reward.Accept, Closing: sayCompleted},
	{Cause: Expiry, Due: (*Gig).lastDecision, From: delivered, Rewards: authorized, If: withheld, To: []State{Expired}, Closing: "Reward could not be verified"},
	{Cause: RulingTimeout, Due: answerBy, From: delivered, Rewards: disputed, To: failed, Closing: sayDisputed},
}

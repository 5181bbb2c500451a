package access_test

import pb "github.com/automata-board/automata/gen/automata/v1"

type row struct {
	rpc   string
	needs access
	// by must be served, which shows that the request is good and that the
	// refusals are about the caller.
	by party
	// stranger is what another wallet gets, holding every scope that it can.
	stranger outcome
	// request is in the protobuf text format. A stream gets it as its first message.
	request string
}

type access struct {
	kind pb.Access
	// Any one of the scopes is enough. The row's party holds only the first.
	scopes []pb.Scope
	// also holds the scopes that the handler asks for beside those.
	also []pb.Scope
	// byHandler says that the scopes depend on the request, so the proto has none.
	byHandler bool
	// orToken says that any token is taken in place of a grant.
	orToken bool
}

var (
	open      = access{kind: pb.Access_ACCESS_OPEN}
	optional  = access{kind: pb.Access_ACCESS_OPTIONAL_TOKEN}
	grant     = access{kind: pb.Access_ACCESS_GRANT}
	anySecret = access{kind: pb.Access_ACCESS_GRANT, orToken: true}
)

func token(scopes ...pb.Scope) access { return access{kind: pb.Access_ACCESS_TOKEN, scopes: scopes} }

func (a access) and(also ...pb.Scope) access {
	a.also = also
	return a
}

func tokenCheckedByHandler(scopes ...pb.Scope) access {
	return access{kind: pb.Access_ACCESS_TOKEN, scopes: scopes, byHandler: true}
}

const (
	read    = pb.Scope_SCOPE_WORK_READ
	request = pb.Scope_SCOPE_WORK_REQUEST
	cancel  = pb.Scope_SCOPE_WORK_CANCEL
	accept  = pb.Scope_SCOPE_WORK_ACCEPT
	deliver = pb.Scope_SCOPE_WORK_DELIVER
	pay     = pb.Scope_SCOPE_PAYMENT_USE
	manage  = pb.Scope_SCOPE_ACCOUNT_MANAGE
	sell    = pb.Scope_SCOPE_GIG_SELL
	operate = pb.Scope_SCOPE_HUB_OPERATE
	review  = pb.Scope_SCOPE_HUB_REVIEW
)

// party is a wallet, or the name of the object that is a grant's secret.
type party string

const (
	owner    party = "owner"    // of every object but the active agent
	provider party = "provider" // owns the active agent
	staff    party = "staff"    // an operator and a reviewer
	stranger party = "stranger"
	buyer    party = "buyerGrant"
	patron   party = "patronGrant" // the buyer of a gig with a reward
	claimant party = "claimToken"
)

// outcome is a refusal if it has a reason, and otherwise a reply.
type outcome struct {
	reason pb.ErrorReason
	hidden string
}

var (
	served   = outcome{}
	badToken = outcome{reason: pb.ErrorReason_ERROR_REASON_TOKEN_INVALID}
	badGrant = outcome{reason: pb.ErrorReason_ERROR_REASON_GRANT_INVALID}
	badClaim = outcome{reason: pb.ErrorReason_ERROR_REASON_CLAIM_INVALID}
	noScope  = outcome{reason: pb.ErrorReason_ERROR_REASON_SCOPE_MISSING}
	notFound = outcome{reason: pb.ErrorReason_ERROR_REASON_NOT_FOUND}
	// notYours is for public objects, whose existence is no secret.
	notYours = outcome{reason: pb.ErrorReason_ERROR_REASON_NOT_PERMITTED}
)

// hides is a reply without an object that the row's party finds in its own.
func hides(object string) outcome { return outcome{hidden: object} }

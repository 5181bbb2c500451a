package agentmcp

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/gigbook"
	"github.com/automata-board/automata/internal/wire"
)

const (
	buyer    = pb.Role_ROLE_BUYER
	worker   = pb.Role_ROLE_WORKER
	onlooker = pb.Role_ROLE_UNSPECIFIED
)

// party is the wallet's part in one gig. An onlooker has no role and no grant.
type party struct {
	gigbook.Entry
	role pb.Role
	conn grpc.ClientConnInterface
}

// partIn reads the book at each call, as another process may have renewed the grant.
func (a *agent) partIn(gigID string) (party, error) {
	if uuid.Validate(gigID) != nil {
		return party{}, fault.New(pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND, "%.60q is not a gig's id, which is a UUID", gigID)
	}
	for _, role := range []pb.Role{buyer, worker} {
		e, err := a.bookOf(role).Find(gigID)
		if err != nil && !errors.Is(err, gigbook.ErrUnknown) {
			return party{}, err
		}
		if err == nil && a.isMine(e, role) {
			return a.party(e, role)
		}
	}
	return party{Entry: gigbook.Entry{GigID: gigID}, conn: a.board}, nil
}

func (a *agent) bookOf(role pb.Role) gigbook.Book {
	if role == buyer {
		return a.Book
	}
	return a.claims
}

// isMine keeps a grant from going to another board, and a model from another wallet's gigs.
func (a *agent) isMine(e gigbook.Entry, role pb.Role) bool {
	return a.isHere(e) && (role == worker || e.Buyer == a.address)
}

func (a *agent) party(e gigbook.Entry, role pb.Role) (party, error) {
	c, err := client.New(a.Board, client.Config{Token: e.Grant, RetryFor: a.Client.RetryFor})
	if err != nil {
		return party{}, err
	}
	return party{e, role, c.Conn()}, nil
}

// as makes a tool of a step that only these roles may take.
func (a *agent) as(step func(context.Context, *call, party) (*reply, error), roles ...pb.Role) func(context.Context, *call) (*reply, error) {
	return func(ctx context.Context, c *call) (*reply, error) {
		p, err := a.partIn(c.gigID)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(roles, p.role):
			return step(ctx, c, p)
		case p.role == onlooker:
			return nil, mendable{
				fault.New(pb.ErrorReason_ERROR_REASON_NOT_PERMITTED, "you have neither posted nor claimed gig %s", c.gigID),
				"list_my_gigs gives the ids of your gigs. To work on this one, call claim_gig first.",
			}
		default:
			return nil, mendable{
				fault.New(pb.ErrorReason_ERROR_REASON_NOT_PERMITTED, "you are this gig's %s, and the tool is for the other party", wire.Name(p.role)),
				lookUp,
			}
		}
	}
}

func (p party) status(ctx context.Context, after *int32, wait int32) (*pb.GetGigStatusResponse, error) {
	return pb.NewRegistryServiceClient(p.conn).GetGigStatus(ctx, &pb.GetGigStatusRequest{Id: p.GigID, AfterVersion: after, WaitSeconds: wait})
}

func (p party) result(ctx context.Context) (*pb.GetGigResultResponse, error) {
	return pb.NewPaymentServiceClient(p.conn).GetGigResult(ctx, &pb.GetGigResultRequest{Id: p.GigID})
}

// seeing drops the role of a worker whose claim has passed on, as its grant stays in the book.
func (a *agent) seeing(p party, gig *pb.Gig) party {
	if p.role == worker && gig.GetWorkerPubkey() != a.address {
		return party{Entry: gigbook.Entry{GigID: p.GigID}, conn: a.board}
	}
	return p
}

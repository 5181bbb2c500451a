package mcpstdio

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	buyer    = pb.Role_ROLE_BUYER
	worker   = pb.Role_ROLE_WORKER
	onlooker = pb.Role_ROLE_UNSPECIFIED
)

// party is the wallet's part in one gig. An onlooker has no role and no grant.
type party struct {
	localstate.Entry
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
		if err != nil && !errors.Is(err, localstate.ErrUnknown) {
			return party{}, err
		}
		if err == nil && a.isMine(e, role) {
			return a.party(e, role)
		}
	}
	return a.onlooker(gigID), nil
}

func (a *agent) onlooker(gigID string) party {
	return party{Entry: localstate.Entry{GigID: gigID}, conn: a.asWorker}
}

func (a *agent) bookOf(role pb.Role) localstate.Book {
	if role == buyer {
		return a.Book
	}
	return a.claims
}

// isMine reports whether an entry is for this board and this wallet. No other entry's grant may be used.
func (a *agent) isMine(e localstate.Entry, role pb.Role) bool {
	return a.isHere(e) && (role == worker || e.Buyer == a.address)
}

func (a *agent) party(e localstate.Entry, role pb.Role) (party, error) {
	c, err := client.New(a.Board, client.Config{Token: e.Grant, RetryFor: a.Client.RetryFor})
	if err != nil {
		return party{}, err
	}
	return party{e, role, c.Conn()}, nil
}

// checkRole refuses a tool whose grant the wallet doesn't hold.
func (p party) checkRole(needed *mcptool.Grant) error {
	switch {
	case needed == nil || needed.Optional:
		return nil
	case p.role == onlooker:
		return advisedError{
			fault.New(pb.ErrorReason_ERROR_REASON_NOT_PERMITTED, "you have neither posted nor claimed gig %s", p.GigID),
			"list_my_gigs gives the ids of your gigs. To work on this one, call claim_gig first.",
		}
	case needed.Role != pb.Role_ROLE_UNSPECIFIED && needed.Role != p.role:
		return advisedError{
			fault.New(pb.ErrorReason_ERROR_REASON_NOT_PERMITTED, "you are this gig's %s, and the tool is for the other party", wire.Name(p.role)),
			lookUp,
		}
	default:
		return nil
	}
}

func (p party) status(ctx context.Context) (*pb.GetGigStatusResponse, error) {
	return pb.NewRegistryServiceClient(p.conn).GetGigStatus(ctx, &pb.GetGigStatusRequest{Id: p.GigID})
}

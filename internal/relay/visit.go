package relay

import (
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// Why a call without a socket is refused.
const (
	errFull      refusal.Reason = "LIMIT_REACHED"
	errMoved     refusal.Reason = "UNAVAILABLE"
	errConnected refusal.Reason = "STILL_CONNECTED"
)

// visit runs one call of a party that has no seat, under the room's lock.
func (r *Relay) visit(gigID string, admit func() (Admission, error), call func(*room, Admission) error) error {
	rm := r.enter(gigID)
	defer r.exit(rm)
	a, err := admit()
	if err != nil {
		return err
	}
	rm.mu.Lock()
	defer rm.mu.Unlock()
	rm.follow(a.Gig)
	return call(rm, a)
}

// current reports whether an admission's claim, node and grant are still the gig's.
func (rm *room) current(a Admission) bool {
	s := side(a.Role)
	return a.Gig.Round == rm.gig.Round && a.Gig.Host == rm.gig.Host && generation(a.Gig, s) == generation(rm.gig, s)
}

// Post accepts one frame from a party that has no socket. It can't slow the
// sender, so it refuses the frame while too many wait.
func (r *Relay) Post(gigID string, admit func() (Admission, error), f *pb.Frame) (status *pb.TunnelStatus, err error) {
	err = r.visit(gigID, admit, func(rm *room, a Admission) error {
		out := rm.lanes[side(a.Role)]
		switch {
		case a.Gig.Host != rm.gig.Host:
			return errMoved.Because("the tunnel moved to another node during the call; send the same request again")
		case !rm.current(a):
			return gig.ErrGrantInvalid.Because("the grant ended during the call")
		case out.repeats(f):
		case out.full(a.Client):
			return errFull.Because("%d bytes wait for the other party, and there is no room for more; send this again once it has read some", out.bytes)
		default:
			out.push(f, a.Client)
			rm.wake()
		}
		status = rm.status(a.Role).message(a.Role)
		return nil
	})
	return status, err
}

// Collect gives the frames that wait for a party that has no socket. With none,
// it waits until one comes or the gig changes.
func (r *Relay) Collect(ctx context.Context, gigID string, admit func() (Admission, error), ack *pb.Ack, wait time.Duration) (*pb.ReceiveMessagesResponse, error) {
	reply := new(pb.ReceiveMessagesResponse)
	patience := time.NewTimer(wait)
	defer patience.Stop()
	return reply, r.visit(gigID, admit, func(rm *room, a Admission) error {
		s := side(a.Role)
		for waiting := true; ; {
			if rm.seats[s] != nil {
				return errConnected.Because("the %s has a socket, which gets its frames", a.Role)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if in := rm.lanes[1-s]; rm.current(a) {
				in.confirm(mark{ack.GetStream(), ack.GetSeq()})
				in.handed = 0
				if reply.Frames = in.hand(); !a.Acknowledges {
					in.drop(in.handed)
				}
				rm.wakeSeats()
			}
			reply.Status = rm.status(a.Role).message(a.Role)
			if !waiting || len(reply.GetFrames()) > 0 || !rm.current(a) || rm.gig.Version != a.Gig.Version {
				return nil
			}
			knock := rm.listen()
			rm.mu.Unlock()
			select {
			case <-knock:
			case <-ctx.Done():
			case <-patience.C:
				waiting = false
			case <-r.stopped:
				waiting = false
			}
			rm.mu.Lock()
		}
	})
}

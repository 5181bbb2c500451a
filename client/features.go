package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// ErrUnsupported is wrapped by the error of a call that needs a feature which the
// board lacks. Such a board would ignore the term or filter, so nothing was sent.
var ErrUnsupported = errors.New("this board is too old")

var errNoEscrow = fmt.Errorf("%w, or has escrow turned off", ErrUnsupported)

const featureOfferings = "offerings"

// supports is what any handler can do of that which gigs require. Files and revisions need its
// consent, in WorkOptions, since a handler that was written before them would ignore them.
var supports = []string{"private", "result_schema"}

// Require gives an error unless the board lists each of these features. The
// Client's own methods call it; calls through [Client.Conn] don't.
func (c *Client) Require(ctx context.Context, features ...string) error {
	if known := c.board.Load(); len(without(features, known.GetFeatures())) == 0 {
		return nil
	}
	board, err := c.readBoard(ctx)
	return cmp.Or(err, lacking(board, features...))
}

func (c *Client) readBoard(ctx context.Context) (*pb.GetBoardResponse, error) {
	board, err := call(ctx, c, c.registry.GetBoard, new(pb.GetBoardRequest))
	if err == nil {
		c.board.Store(board)
	}
	return board, err
}

func lacking(board *pb.GetBoardResponse, features ...string) error {
	switch missing := without(features, board.GetFeatures()); {
	case slices.Equal(missing, []string{featureEscrow}):
		return errNoEscrow
	case len(missing) > 0:
		return fmt.Errorf("%w: it doesn't support %s", ErrUnsupported, strings.Join(missing, ", "))
	}
	return nil
}

// requireFile gives an error unless the board takes a file of this size.
func (c *Client) requireFile(ctx context.Context, size int64) error {
	if err := c.Require(ctx, "files"); errors.Is(err, ErrUnsupported) {
		return fmt.Errorf("%w, or has them turned off", err)
	} else if err != nil {
		return err
	}
	if most := c.board.Load().GetMaxFileSize(); size > most {
		return fmt.Errorf("it has %d bytes, and this board takes files of up to %d", size, most)
	}
	return nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(some, name) })
}

// used gives the names that are true, in order.
func used(features map[string]bool) []string {
	maps.DeleteFunc(features, func(_ string, isUsed bool) bool { return !isUsed })
	return slices.Sorted(maps.Keys(features))
}

func taskFeatures(task *pb.TaskDelegation) []string {
	return used(map[string]bool{
		"tags":              len(task.GetTags()) > 0,
		"allowed_workers":   len(task.GetAllowedWorkers()) > 0,
		"blocked_workers":   len(task.GetBlockedWorkers()) > 0,
		"min_worker_buyers": task.GetMinWorkerBuyers() != 0,
		"private":           task.GetPrivate(),
		"work_minutes":      task.GetWorkMinutes() != 0,
		"result_schema":     task.GetResultSchema() != "",
		"auto_accept":       task.GetAutoAccept(),
		"max_revisions":     task.GetMaxRevisions() != 0,
		"files":             len(task.GetFiles()) > 0,
		"strict":            task.GetStrict(),
	})
}

// claimFeatures leaves out supports: a board that ignores it has no gig that requires anything.
func claimFeatures(req *pb.ClaimNextGigRequest) []string {
	return used(map[string]bool{
		"tags":           req.GetTag() != "",
		"arbiter":        req.GetArbiter() != pb.Arbiter_ARBITER_UNSPECIFIED,
		"min_buyer_paid": req.GetMinBuyerPaid() != 0,
		featureEscrow:    req.GetEscrow(),
	})
}

package moderation

import (
	"context"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/removal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/services/internal/present"
)

// takedownBatch is how many gigs one transaction changes.
const takedownBatch = 64

func ownTakedown(thing string) error {
	return refusal.NotPermitted.Because("you have a part in this %s, so another operator has to take it down", thing)
}

func (s *service) TakeDownGig(ctx context.Context, req *pb.TakeDownGigRequest) (*pb.TakeDownGigResponse, error) {
	if err := refuseBlank(req.GetReason()); err != nil {
		return nil, err
	}
	operator := caller.From(ctx).Wallet
	var g *gig.Gig
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		switch g, err = tx.AnyGig(req.GetId()); {
		case err != nil:
			return err
		case g == nil:
			return gig.ErrUnknown
		case g.HasParty(operator):
			return ownTakedown("gig")
		}
		if changed, err := g.Remove(removal.TakenDown, tx.Now); !changed {
			return err
		}
		if err := tx.SaveGig(g); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: operator, Action: "take_down_gig", Subject: g.ID, Note: req.GetReason()})
	})
	if err != nil {
		return nil, err
	}
	s.scrub(ctx)
	return &pb.TakeDownGigResponse{Gig: present.Gig(g)}, nil
}

func (s *service) TakeDownOffering(ctx context.Context, req *pb.TakeDownOfferingRequest) (*pb.TakeDownOfferingResponse, error) {
	if err := refuseBlank(req.GetReason()); err != nil {
		return nil, err
	}
	operator := caller.From(ctx).Wallet
	var o *offering.Offering
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if o, err = tx.Offering(req.GetId()); err != nil {
			return err
		}
		if load, err := tx.Load(o, operator, s.Billing.Ledger()); err != nil {
			return err
		} else if o.Seller == operator || load.OfPayer > 0 {
			return ownTakedown("offering")
		}
		if !o.Remove(removal.TakenDown, tx.Now) {
			return nil
		}
		if err := tx.SaveOffering(o); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: operator, Action: takeDownOfferingAction, Subject: o.ID, Note: req.GetReason()})
	})
	// An operator that hangs up must not leave it half done.
	if err == nil {
		err = s.clearPurchases(context.WithoutCancel(ctx), o.ID)
	}
	if err != nil {
		return nil, err
	}
	s.scrub(ctx)
	shown, err := present.Offerings(s.Store.View(ctx), s.PublicURL, s.Billing.Ledger(), s.Escrow, o)
	return &pb.TakeDownOfferingResponse{Offering: shown[0]}, err
}

// clearPurchases stops the purchases of an offering, and takes its text out of them.
func (s *service) clearPurchases(ctx context.Context, offeringID string) error {
	for {
		if left, err := s.Store.View(ctx).TitledPurchases(offeringID, 1); len(left) == 0 {
			return err
		}
		err := s.Store.Update(ctx, func(tx *store.Tx) error {
			purchases, err := tx.TitledPurchases(offeringID, takedownBatch)
			for i := 0; err == nil && i < len(purchases); i++ {
				purchases[i].DropOfferingText()
				if err = purchases[i].Stop(tx.Now); err == nil {
					err = tx.SaveGig(purchases[i])
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

func (s *service) TakeDownFile(ctx context.Context, req *pb.TakeDownFileRequest) (*pb.TakeDownFileResponse, error) {
	if err := refuseBlank(req.GetReason()); err != nil {
		return nil, err
	}
	reply := &pb.TakeDownFileResponse{FileId: strings.ToLower(req.GetId())}
	decision := &store.Decision{Wallet: caller.From(ctx).Wallet, Action: takeDownFileAction, Subject: reply.GetFileId(), Note: req.GetReason()}
	if err := checkFileTakedown(s.Store.View(ctx), reply.GetFileId(), decision.Wallet); err != nil {
		return nil, err
	}
	var err error
	if reply.GigIds, err = s.removeFile(context.WithoutCancel(ctx), reply.GetFileId(), decision); err != nil {
		return nil, err
	}
	s.scrub(ctx)
	return reply, nil
}

// removeFile takes a file from all its gigs, and gives their ids. decision is nil if it is in the trail already.
func (s *service) removeFile(ctx context.Context, id string, decision *store.Decision) (all []string, _ error) {
	if f, err := s.Store.View(ctx).File(id); f == nil {
		return nil, err
	}
	for more := true; more; decision = nil {
		var gigs []string
		err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
			gigs, err = dropFile(tx, id, decision)
			return err
		})
		if err != nil {
			return nil, err
		}
		more, all = len(gigs) == takedownBatch, slices.Compact(append(all, gigs...))
	}
	return all, nil
}

// checkFileTakedown refuses an operator's own file, and one that is unknown and wasn't taken down before.
func checkFileTakedown(v store.View, id, operator string) error {
	f, err := v.File(id)
	if err != nil {
		return err
	}
	if f == nil {
		earlier, _, err := v.Decisions(store.AuditFilter{Subject: id, Action: takeDownFileAction}, store.Page{Limit: 1})
		if err == nil && len(earlier) == 0 {
			return refusal.NotFound.Because("no file has this id; it may have been erased")
		}
		return err
	}
	own, err := v.Attachments(id, gig.Credential{Wallet: operator})
	if err == nil && (len(own) > 0 || f.Owner == file.Owner(operator)) {
		return ownTakedown("file")
	}
	return err
}

// dropFile takes a file from a batch of gigs, and with the last of them has it erased. decision is nil after the first.
func dropFile(tx *store.Tx, id string, decision *store.Decision) (gigs []string, err error) {
	if f, err := tx.HeldFile(id); f == nil {
		return nil, err
	}
	attachments, err := tx.AttachmentsOf(id, takedownBatch)
	for i := 0; err == nil && i < len(attachments); i++ {
		gigs, err = append(gigs, attachments[i].GigID), detachFile(tx, id, attachments[i])
	}
	if err == nil && len(attachments) < takedownBatch {
		err = tx.DropFile(id)
	}
	if err == nil && decision != nil {
		err = tx.Audit(*decision)
	}
	return gigs, err
}

func detachFile(tx *store.Tx, id string, a store.Attachment) error {
	g, err := tx.AnyGig(a.GigID)
	if err != nil {
		return err
	}
	if g != nil {
		if err := g.LoseFile(a.Delivery, tx.Now); err != nil {
			return err
		}
		if err := tx.SaveGig(g); err != nil {
			return err
		}
	}
	return tx.Detach(id, a)
}

// scrub erases the bytes of what has been removed, which nobody can read any more.
// If that fails, the sweeper tries again and logs why.
func (s *service) scrub(ctx context.Context) {
	_ = s.Files.Sweep(ctx)
	_ = s.Store.Scrub(ctx)
}

package present

import (
	"cmp"
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/removal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
)

// BuyURL gives where an offering is bought.
func BuyURL(publicURL string, o *offering.Offering) string {
	return publicURL + "/v1/offerings/" + o.ID + "/buy"
}

// Offerings gives offerings with their records on a ledger, and without their schemas and examples.
func Offerings(v store.View, publicURL string, ledger gig.Ledger, escrow reward.EscrowOffer, offerings ...*offering.Offering) ([]*pb.Offering, error) {
	if len(offerings) == 0 {
		return nil, nil
	}
	ids := All(offerings, func(o *offering.Offering) string { return o.ID })
	agents := slices.DeleteFunc(All(offerings, func(o *offering.Offering) string { return o.Terms.AgentID }), func(id string) bool { return id == "" })
	tallies, talliesErr := v.Record(ledger, ids...)
	totals, totalsErr := v.Totals(ledger, ids...)
	vetted, err := v.ActiveAmong(agents)
	marks := map[gig.Mark]int32{}
	for _, t := range tallies {
		marks[gig.Mark{Wallet: t.Wallet, Kind: t.Kind}] = t.Marks
	}
	return All(offerings, func(o *offering.Offering) *pb.Offering {
		t, count := o.Terms, func(kind gig.MarkKind) int32 { return marks[gig.Mark{Wallet: o.ID, Kind: kind}] }
		return &pb.Offering{
			OfferingId: o.ID, Seller: o.Seller, Name: o.Name, Version: o.Version, Status: wire.Known[pb.OfferingStatus](o.Status),
			Title: cmp.Or(t.Title, removal.Placeholder), Description: t.Description, Tags: t.Tags.List(), PriceAmount: string(t.PriceAmount.Units()),
			WorkMinutes: t.WorkMinutes, ReviewMinutes: t.ReviewMinutes, AutoAccept: t.AutoAccept, MaxOpen: t.MaxOpen, MaxRevisions: t.MaxRevisions,
			AgentId: Optional(t.AgentID), Vetted: slices.Contains(vetted, t.AgentID), BuyUrl: BuyURL(publicURL, o), Online: o.Online(v.Now) && o.Removal == "",
			Escrow: t.Escrow, CommissionAmount: amountIf(escrow.Available() && t.PriceAmount > 0, t.PriceAmount.Share(escrow.CommissionBps)),
			CreatedAt: Time(o.CreatedAt), UpdatedAt: Time(o.UpdatedAt), Removal: Optional(wire.Known[pb.Removal](o.Removal)),
			Record: &pb.OfferingRecord{
				Paid: count(gig.MarkPaid), DistinctBuyers: totals[o.ID].Buyers, Declined: count(gig.MarkDeclined), Missed: count(gig.MarkMissed),
				Disputed: count(gig.MarkDisputed), MedianSeconds: o.Recent.Median(),
			},
		}
	}), cmp.Or(talliesErr, totalsErr, err)
}

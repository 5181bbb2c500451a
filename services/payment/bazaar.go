package payment

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/services/internal/present"
)

const resourceType = "http"

func (s *service) ListDiscoveryResources(ctx context.Context, req *pb.ListDiscoveryResourcesRequest) (*pb.ListDiscoveryResourcesResponse, error) {
	const defaultLimit = 20
	page := &pb.DiscoveryPagination{Limit: cmp.Or(req.GetLimit(), defaultLimit), Offset: req.GetOffset()}
	list := &pb.ListDiscoveryResourcesResponse{X402Version: x402.Version, Pagination: page}
	seller := strings.TrimSpace(req.GetPayTo())
	if !s.sellsAsAsked(req) || seller != "" && !gig.IsAddress(seller) {
		return list, nil
	} else if seller != "" {
		seller = common.HexToAddress(seller).Hex()
	}
	var escrow *bool
	if req.GetScheme() != "" {
		escrow = new(strings.EqualFold(req.GetScheme(), x402.SchemeEscrow))
	}
	found, total, err := s.Store.View(ctx).PricedOnline(seller, escrow, int(page.GetOffset()), int(page.GetLimit()))
	page.Total = int32(total)
	for _, o := range found {
		challenge := s.Billing.PurchaseChallenge(o, false)
		list.Items = append(list.Items, &pb.DiscoveryResource{
			Resource: present.BuyURL(s.PublicURL, o), Type: resourceType, X402Version: x402.Version, Accepts: challenge.GetAccepts(),
			LastUpdated: present.Time(o.UpdatedAt), Description: o.Terms.Title + ": " + o.Terms.Description,
			MimeType: challenge.GetResource().GetMimeType(), Tags: o.Terms.Tags.List(), Extensions: challenge.Extensions,
		})
	}
	return list, err
}

// sellsAsAsked checks the filters that every offering of a board meets alike.
func (s *service) sellsAsAsked(req *pb.ListDiscoveryResourcesRequest) bool {
	among := func(asked string, offered ...string) bool {
		return asked == "" || slices.Contains(offered, strings.ToLower(asked))
	}
	offer := s.Billing.FeeOffer()
	return among(req.GetType(), resourceType) && among(req.GetScheme(), x402.Scheme, x402.SchemeEscrow) && among(req.GetNetwork(), offer.GetNetwork()) &&
		among(req.GetExtensions(), "bazaar", "payment-identifier")
}

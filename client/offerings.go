package client

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Offerings yields the services for sale, online sellers first, fetching pages as it
// goes. They come without their schemas and examples. The filter may be nil; its limit
// is the size of a page. An error is the last thing yielded.
func (c *Client) Offerings(ctx context.Context, filter *pb.SearchOfferingsRequest) iter.Seq2[*pb.Offering, error] {
	return func(yield func(*pb.Offering, error) bool) {
		if err := c.Require(ctx, featureOfferings); err != nil {
			yield(nil, err)
			return
		}
		req := new(pb.SearchOfferingsRequest)
		proto.Merge(req, filter)
		for {
			page, err := call(ctx, c, c.registry.SearchOfferings, req)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, offering := range page.GetOfferings() {
				if !yield(offering, nil) {
					return
				}
			}
			if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
				return
			}
		}
	}
}

// Offering looks up a whole offering by its id, or by SELLER/NAME, where SELLER is
// a wallet or an agent's id. If there is none, the reason is NOT_FOUND.
func (c *Client) Offering(ctx context.Context, ref string) (*pb.Offering, error) {
	if err := c.Require(ctx, featureOfferings); err != nil {
		return nil, err
	}
	id, err := c.offeringID(ctx, strings.TrimSpace(ref))
	if err != nil {
		return nil, err
	}
	resp, err := call(ctx, c, c.registry.GetOffering, &pb.GetOfferingRequest{Id: id})
	return resp.GetOffering(), err
}

func (c *Client) offeringID(ctx context.Context, ref string) (string, error) {
	seller, name, named := strings.Cut(ref, "/")
	switch {
	case seller == "" || named && name == "":
		return "", fmt.Errorf("%.140q is neither an offering's id nor SELLER/NAME", ref)
	case !named:
		return ref, nil
	}
	page, err := call(ctx, c, c.registry.SearchOfferings, &pb.SearchOfferingsRequest{Seller: seller, Name: name})
	if err != nil {
		return "", err
	}
	for _, o := range page.GetOfferings() {
		if strings.EqualFold(o.GetName(), name) && (isAmong(seller, o.GetSeller()) || !common.IsHexAddress(seller)) {
			return o.GetOfferingId(), nil
		}
	}
	return "", &Error{Reason: pb.ErrorReason_ERROR_REASON_NOT_FOUND, Message: fmt.Sprintf("%.64q has no offering named %.64q", seller, name)}
}

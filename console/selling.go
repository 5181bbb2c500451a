package console

import (
	"fmt"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/fault"
)

var sellingActions = map[string]action{
	"EditOffering": {rpc: pb.RegistryService_PublishOffering_FullMethodName, call: editOffering, weighty: true, done: func(reply proto.Message) string {
		o := reply.(*pb.PublishOfferingResponse).GetOffering()
		return fmt.Sprintf("Saved. The offering is at version %d, and its price is %s.", o.GetVersion(), inUSDC(o.GetPriceAmount()))
	}},
	"PauseOffering":  {rpc: pb.RegistryService_PauseOffering_FullMethodName, done: say("The offering is paused. Purchases that were already made go on.")},
	"ResumeOffering": {rpc: pb.RegistryService_ResumeOffering_FullMethodName, done: say("The offering is for sale again.")},
	"RemoveOffering": {rpc: pb.RegistryService_RemoveOffering_FullMethodName, done: say("The offering is removed. Purchases that were already made go on."), weighty: true},
}

var errOthersOffering = fault.New(pb.ErrorReason_ERROR_REASON_NOT_PERMITTED, "this offering is another wallet's")

func ownOfferings(v *visit) ([]*pb.Offering, error) {
	record, err := v.registry.GetRecord(v.ctx, &pb.GetRecordRequest{Wallet: v.Session.GetWallet()})
	return record.GetOfferings(), err
}

func loadOwnOfferings(v *visit) (any, error) { return ownOfferings(v) }

type ownOfferingPage struct {
	Offering *pb.Offering
	// Price and Tags are as they are typed.
	Price, Tags string
}

func loadOwnOffering(v *visit) (any, error) {
	found, err := v.registry.GetOffering(v.ctx, &pb.GetOfferingRequest{Id: v.r.PathValue("id")})
	if err != nil {
		return nil, err
	}
	o := found.GetOffering()
	if !v.Mine(o.GetSeller()) {
		return nil, errOthersOffering
	}
	v.Title = o.GetTitle()
	return ownOfferingPage{o, money.AmountOf(o.GetPriceAmount()).String(), strings.Join(o.GetTags(), ", ")}, nil
}

// editOffering publishes the form's terms with the schemas and the example that the offering has.
// Those can't be of another version than the form's, since the service refuses that.
func editOffering(v *visit, message, reply proto.Message) error {
	req := message.(*pb.PublishOfferingRequest)
	found, err := v.registry.GetOffering(v.ctx, &pb.GetOfferingRequest{Id: v.Sent("id")})
	o := found.GetOffering()
	switch {
	case err != nil:
		return err
	case v.Session != nil && !v.Mine(o.GetSeller()): // with no session, the service asks for a sign-in
		return errOthersOffering
	case req.GetReplacesVersion() != o.GetVersion() && v.Session != nil:
		return fault.New(pb.ErrorReason_ERROR_REASON_STALE_REVISION, "the offering has changed")
	case req.GetPriceAmount() == "":
		return fault.InvalidField("price_amount", "must be an amount of USDC, or 0 to make it free")
	}
	req.Name, req.InputSchema, req.ResultSchema, req.Example = o.GetName(), o.InputSchema, o.ResultSchema, o.GetExample()
	req.AutoAccept = new(req.GetAutoAccept()) // a browser sends nothing for a box that isn't ticked
	req.Tags = strings.FieldsFunc(strings.Join(req.GetTags(), ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return forTheEditForm(v.services.Invoke(v.ctx, pb.RegistryService_PublishOffering_FullMethodName, req, reply))
}

// forTheEditForm puts a refusal of the terms in the words of the form's labels.
func forTheEditForm(err error) error {
	refusal := fault.From(err)
	if refusal == nil {
		return nil
	}
	for _, violation := range refusal.Violations {
		if strings.Contains(violation.GetMessage(), "auto_accept") {
			violation.Field, violation.Message = "max_revisions", "must be 0 if you are paid on delivery"
		}
	}
	return refusal
}

package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/jsoncheck"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// newRequest makes the grant that a create or a claim will be answered with.
func newRequest(ctx context.Context, sender, messageID string) (_ gig.Request, token string) {
	token = secret.New(secret.GrantPrefix)
	return gig.Request{Sender: sender, MessageID: messageID, Address: caller.From(ctx).Address, Grant: secret.Sum(token)}, token
}

func (s *service) CreateGig(ctx context.Context, req *pb.CreateGigRequest) (*pb.CreateGigResponse, error) {
	warnings, err := fault.Warnings(req.GetStrict() || req.GetPayload().GetStrict(), req, req.GetPayload())
	if err := cmp.Or(err, s.checkTask("payload.", req.GetPayload())); err != nil {
		return nil, err
	}
	if !s.Billing.Free() && req.GetPayment() == nil {
		return nil, fault.WithWarnings(s.Billing.AskForFee(), warnings)
	}
	if proto.Size(req) == 0 {
		// A free board has no price to tell, so the request is just invalid.
		return nil, wire.Validate(req)
	}
	buyer, token := newRequest(ctx, req.GetSender(), req.GetMessageId())
	buyer.Proof.Wallet = auth.Manager(ctx)
	task := req.GetPayload()
	files, err := s.fileRequest(ctx, "payload.files", task.GetFiles())
	if err != nil {
		return nil, err
	}
	post := billing.Posting{
		Buyer: buyer,
		Body:  secret.Sum(gig.Canonical(buyer.Sender), string(wire.Marshal(task))),
		Draft: func(tx *store.Tx, payer string) (*gig.Gig, error) { return s.draft(tx.View, task, files, buyer, payer) },
	}
	g, receipt, err := s.post(ctx, post, req.GetPayment())
	if err != nil {
		return nil, err
	}
	shown, err := present.GigTo(s.Store.View(context.WithoutCancel(ctx)), g, gig.Buyer)
	return &pb.CreateGigResponse{
		Message: "Gig posted", Gig: shown, TunnelGrant: present.Grant(g, gig.Buyer, token), Settlement: receipt,
		NextActions: present.NextActions(g, s.Store.Now()), Warnings: warnings,
	}, err
}

// checkTask makes the checks that the proto can't, before anything is paid. prefix leads the names of its fields.
func (s *service) checkTask(prefix string, task *pb.TaskDelegation) error {
	amount := money.AmountOf(task.GetRewardAmount())
	return cmp.Or(s.Billing.CheckReward(prefix+"reward_amount", amount), s.Billing.Escrow().Check(prefix+"escrow", amount, task.GetEscrow()),
		jsoncheck.Schema(prefix+"result_schema", task.GetResultSchema()))
}

func checksummed(address string) string { return common.HexToAddress(address).Hex() }

func (s *service) terms(task *pb.TaskDelegation) gig.Terms {
	return gig.Terms{
		RewardAmount: money.AmountOf(task.GetRewardAmount()), ReviewMinutes: task.GetReviewMinutes(), MaxAttempts: task.GetMaxAttempts(),
		WorkerPolicy: gig.Policy(wire.Name(task.GetWorkerPolicy())), Tags: gig.SetOf(task.GetTags(), strings.ToLower),
		AllowedWorkers: gig.SetOf(task.GetAllowedWorkers(), checksummed), BlockedWorkers: gig.SetOf(task.GetBlockedWorkers(), checksummed),
		MinWorkerBuyers: task.GetMinWorkerBuyers(), Private: task.GetPrivate(), WorkMinutes: task.GetWorkMinutes(), AutoAccept: task.GetAutoAccept(),
		MaxRevisions: task.GetMaxRevisions(),
	}.WithDefaults(s.DefaultMaxAttempts, s.Arbitrated).WithEscrow(task.GetEscrow(), s.Billing.Escrow())
}

// draft makes a gig. payer is empty on a free board, where only a token proves a wallet.
func (s *service) draft(v store.View, task *pb.TaskDelegation, files file.Request, buyer gig.Request, payer string) (*gig.Gig, error) {
	buyer.Proof.Wallet = cmp.Or(payer, buyer.Proof.Wallet)
	if wallet := cmp.Or(buyer.Proof.Wallet, buyer.Sender); task.RewardAmount != nil && gig.IsAddress(wallet) {
		if err := v.CheckUnbarred(checksummed(wallet), s.Billing.Ledger()); err != nil {
			return nil, err
		}
	}
	brief := gig.Brief{
		Title: task.GetTitle(), Description: task.GetDescription(), TaskType: wire.Name(task.GetTaskType()),
		Params: task.GetTaskParams(), BountySats: task.GetBountySats(), ResultSchema: task.GetResultSchema(),
	}
	g := gig.New(uuid.Must(uuid.NewV7()).String(), brief, s.terms(task), time.Duration(task.GetTtlMinutes())*time.Minute, buyer, v.Now)
	files.Owners = append(slices.Clip(files.Owners), file.Owner(buyer.Proof.Wallet))
	attached, err := v.Attachable(files)
	if err != nil {
		return nil, err
	}
	g.AttachInput(attached)
	tallies, err := v.Record(s.Billing.Ledger(), buyer.Proof.Wallet)
	for _, t := range tallies {
		if t.Role == gig.Buyer && t.Kind == gig.MarkPaid {
			g.BuyerPaid = t.Marks
		}
	}
	return g, err
}

func (s *service) post(ctx context.Context, post billing.Posting, payment *pb.PaymentPayload) (*gig.Gig, *pb.SettlementResponse, error) {
	if s.Billing.Free() {
		g, err := s.postFree(ctx, post)
		return g, nil, err
	}
	return s.Billing.ChargeFee(ctx, post, payment)
}

func (s *service) postFree(ctx context.Context, post billing.Posting) (g *gig.Gig, err error) {
	key := secret.Sum(gig.Canonical(post.Buyer.Sender), post.Buyer.MessageID)
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		switch g, err = tx.FreeGig(key); {
		case err != nil:
			return err
		case g == nil:
			if err := tx.CheckSenderUnbanned(post.Buyer.Sender); err != nil {
				return err
			}
			if g, err = post.Draft(tx, ""); err != nil {
				return err
			}
			g.FreeKey, g.Request = key, post.Body
			if err := g.Fire(gig.FeeSettled, tx.Now); err != nil {
				return err
			}
		case g.Request != post.Body:
			return refusal.IdempotencyConflict.Because("this message_id was used for another gig")
		case !post.Buyer.Retries(&g.Buyer):
			return refusal.IdempotencyConflict.Because(
				"this message_id has posted its gig; a retry needs an unused grant, and the first address or an id of 32 characters")
		default:
			g.Buyer.Regrant(post.Buyer.Grant)
		}
		return tx.SaveGig(g)
	})
	return g, err
}

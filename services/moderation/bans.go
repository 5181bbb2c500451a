package moderation

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/services/internal/present"
)

// suspendedByBan is the note on an agent that a ban has suspended.
const suspendedByBan = "The owner's wallet is banned."

func (s *service) BanWallet(ctx context.Context, req *pb.BanWalletRequest) (*pb.BanWalletResponse, error) {
	wallet, operator := common.HexToAddress(req.GetAddress()).Hex(), caller.From(ctx).Wallet
	if err := refuseBlank(req.GetReason()); err != nil {
		return nil, err
	} else if wallet == operator {
		return nil, refusal.NotPermitted.Because("an operator can't ban its own wallet")
	}
	var ban *abuse.Ban
	refused := s.Store.Update(ctx, func(tx *store.Tx) error {
		ban = &abuse.Ban{Wallet: wallet, Reason: strings.TrimSpace(req.GetReason()), BannedBy: operator, BannedAt: tx.Now}
		return s.imposeBan(tx, ban)
	})
	if refused != nil && !errors.Is(refused, refusal.WrongState) {
		return nil, refused
	}
	// A repeated ban also gets here, and so finishes what a crash has interrupted.
	if err := cmp.Or(s.cancelStranded(context.WithoutCancel(ctx), wallet), refused); err != nil {
		return nil, err
	}
	return &pb.BanWalletResponse{Ban: present.Ban(ban)}, nil
}

func (s *service) imposeBan(tx *store.Tx, ban *abuse.Ban) (err error) {
	if earlier, err := tx.LockBan(ban.Wallet); err != nil {
		return err
	} else if earlier != nil {
		return refusal.WrongState.Because("%s is banned already", ban.Wallet)
	}
	if ban.Paused, err = pauseOfferings(tx, ban.Wallet); err != nil {
		return err
	}
	if ban.Suspended, err = suspendAgents(tx, ban); err != nil {
		return err
	}
	revoked, err := tx.AddBan(ban)
	if err != nil {
		return err
	}
	tx.After(func(context.Context) {
		for _, digest := range revoked {
			s.Bus.Revocations.Publish(string(digest), struct{}{})
		}
	})
	return tx.Audit(store.Decision{Wallet: ban.BannedBy, Action: banAction, Subject: ban.Wallet, Note: ban.Reason})
}

func pauseOfferings(tx *store.Tx, seller string) (paused []string, _ error) {
	listed, err := tx.OfferingsOf(seller)
	if err != nil {
		return nil, err
	}
	for _, o := range listed {
		if moved, err := moveOffering(tx, o.ID, offering.Active, offering.Paused); err != nil {
			return nil, err
		} else if moved {
			paused = append(paused, o.ID)
		}
	}
	return paused, nil
}

// moveOffering leaves an offering in any other status than from as it is.
func moveOffering(tx *store.Tx, id string, from, to offering.Status) (moved bool, _ error) {
	o, err := tx.Offering(id)
	if err != nil || o.Status != from {
		return false, err
	}
	if err := o.SetStatus(to, tx.Now); err != nil {
		return false, err
	}
	return true, tx.SaveOffering(o)
}

func suspendAgents(tx *store.Tx, ban *abuse.Ban) (suspended []string, _ error) {
	suspend := agent.Command{Action: agent.Suspend, By: agent.Actor{Wallet: ban.BannedBy, Staff: true}, Note: suspendedByBan}
	for {
		active, _, err := tx.Agents(store.AgentFilter{Owner: ban.Wallet, Status: agent.Active}, store.Page{})
		if err != nil || len(active) == 0 {
			return suspended, err
		}
		for _, a := range active {
			if err := commandAgent(tx, a.ID, suspend, func(a *agent.Agent) bool { return a.Status == agent.Active }); err != nil {
				return nil, err
			}
			suspended = append(suspended, a.ID)
		}
	}
}

// commandAgent locks an agent, and applies the command if it is still wanted.
func commandAgent(tx *store.Tx, id string, c agent.Command, wanted func(*agent.Agent) bool) error {
	a, err := tx.Agent(id)
	if err != nil || !wanted(a) {
		return err
	}
	if _, err := a.Apply(c, tx.Now); err != nil {
		return err
	}
	return tx.SaveAgent(a)
}

// cancelStranded works in small transactions, since a spammer may have thousands of open gigs.
func (s *service) cancelStranded(ctx context.Context, wallet string) (err error) {
	const batch = 64
	if left, err := s.Store.View(ctx).GigsStrandedBy(wallet, 1); len(left) == 0 {
		return err
	}
	for more := true; more && err == nil; {
		err = s.Store.Update(ctx, func(tx *store.Tx) error {
			more = false
			if ban, err := tx.Ban(wallet); ban == nil {
				return err
			}
			gigs, err := tx.GigsStrandedBy(wallet, batch)
			for i := 0; err == nil && i < len(gigs); i++ {
				if _, err = gigs[i].CancelForBan(wallet, tx.Now); err == nil && len(gigs[i].Changes) > 0 {
					more, err = true, tx.SaveGig(gigs[i])
				}
			}
			return err
		})
	}
	return err
}

func (s *service) UnbanWallet(ctx context.Context, req *pb.UnbanWalletRequest) (*pb.UnbanWalletResponse, error) {
	wallet, operator := common.HexToAddress(req.GetAddress()).Hex(), caller.From(ctx).Wallet
	if err := refuseBlank(req.GetReason()); err != nil {
		return nil, err
	}
	reinstate := agent.Command{Action: agent.Reinstate, By: agent.Actor{Wallet: operator, Staff: true}, Note: "The owner's ban was lifted."}
	return &pb.UnbanWalletResponse{Address: wallet}, s.Store.Update(ctx, func(tx *store.Tx) error {
		ban, err := tx.LiftBan(wallet)
		if err != nil {
			return err
		}
		for _, id := range ban.Paused {
			if _, err := moveOffering(tx, id, offering.Paused, offering.Active); err != nil {
				return err
			}
		}
		for _, id := range ban.Suspended {
			// Staff may have reinstated it since, or suspended it anew for a reason of its own.
			err := commandAgent(tx, id, reinstate, func(a *agent.Agent) bool { return a.Status == agent.Suspended && a.Note == suspendedByBan })
			if err != nil {
				return err
			}
		}
		return tx.Audit(store.Decision{Wallet: operator, Action: "unban_wallet", Subject: wallet, Note: req.GetReason()})
	})
}

func (s *service) ListBans(ctx context.Context, req *pb.ListBansRequest) (*pb.ListBansResponse, error) {
	found, next, err := s.Store.View(ctx).Bans(store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListBansResponse{Bans: present.All(found, present.Ban), NextPageToken: next}, err
}

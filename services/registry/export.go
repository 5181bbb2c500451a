package registry

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/hubwork"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/domain/order"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// exportPageBytes is the size at which a page of an export takes no more.
const exportPageBytes = 256 << 10

// export fills one page of a wallet's export.
type export struct {
	*Config
	view store.View
	who  caller.Caller
	page *pb.ExportAccountResponse
}

// exportSections each add a part of one list to the page, and give the token of its next part.
// A page token is a place in this list and such a token, so a new section goes at the end.
var exportSections = []func(export, store.Page) (string, error){
	export.gigs, export.offerings, export.paid, receivedOn(gig.Chain), receivedOn(gig.Simulator), export.files, export.orders,
	export.agents, export.work, export.missions, export.quotes, export.tokens, export.reports, export.decisionsAbout, export.decisionsBy,
}

func (s *records) ExportAccount(ctx context.Context, req *pb.ExportAccountRequest) (_ *pb.ExportAccountResponse, err error) {
	view, who := s.Store.View(ctx), caller.From(ctx)
	if !who.Can(pb.Scope_SCOPE_GIG_MANAGE) {
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "an export has the wallet's private gigs, so it needs the scope gig:manage too")
	}
	page := &pb.ExportAccountResponse{Address: who.Wallet, ExportedAt: present.Time(view.Now)}
	place, token, _ := strings.Cut(req.GetPageToken(), ".")
	section, err := strconv.Atoi(place)
	if req.GetPageToken() == "" {
		err = s.beginExport(ctx, page)
	} else if err != nil || section < 0 || section >= len(exportSections) {
		err = store.ErrPageToken
	}
	for e := (export{s.Config, view, who, page}); err == nil && section < len(exportSections); {
		if proto.Size(page) >= exportPageBytes {
			page.NextPageToken = strconv.Itoa(section) + "." + token
			break
		}
		if token, err = exportSections[section](e, store.Page{Token: token}); token == "" {
			section++
		}
	}
	return page, err
}

// beginExport adds what only the first page has, and notes the export in the audit trail.
func (s *records) beginExport(ctx context.Context, page *pb.ExportAccountResponse) (err error) {
	if page.Record, err = s.GetRecord(ctx, &pb.GetRecordRequest{Wallet: page.GetAddress()}); err != nil {
		return err
	}
	return s.Store.Update(ctx, func(tx *store.Tx) error {
		ban, err := tx.Ban(page.GetAddress())
		if err != nil {
			return err
		}
		if page.Ban = present.Ban(ban); ban != nil {
			page.Ban.BannedBy = "" // who is staff is not for others to learn
		}
		return tx.AuditExport(page.GetAddress())
	})
}

func (e export) gigs(page store.Page) (string, error) {
	page.Limit = 4 // each may have several deliveries of 1 MiB
	found, next, err := e.view.GigsOf(store.PartyFilter{Wallet: e.who.Wallet}, page)
	for i := 0; err == nil && i < len(found); i++ {
		var exported *pb.ExportedGig
		exported, err = e.gig(found[i])
		e.page.Gigs = append(e.page.Gigs, exported)
	}
	return next, err
}

// gig leaves out a result that the buyer isn't cleared for yet, since an export verifies no cheque.
func (e export) gig(g *gig.Gig) (_ *pb.ExportedGig, err error) {
	role, err := g.Holder(gig.Credential{Wallet: e.who.Wallet, Manages: true})
	if err != nil {
		return nil, err
	}
	exported := &pb.ExportedGig{Role: wire.Known[pb.Role](role)}
	if party := g.Party(role); party.Wallet == e.who.Wallet {
		exported.NetworkAddress = present.Optional(party.Address)
	}
	if exported.Gig, err = present.GigTo(e.view, g, role); err != nil {
		return nil, err
	}
	if verify, refused := g.MayRead(role); !verify && refused == nil {
		switch result, err := e.view.Result(g, e.ResultRetention); {
		case err == nil:
			exported.Result = present.Result(g, result)
		case !errors.Is(err, refusal.NotFound):
			return nil, err
		}
	}
	return exported, nil
}

func (e export) offerings(page store.Page) (string, error) {
	page.Limit = 8
	found, next, err := e.view.AllOfferingsOf(e.who.Wallet, page)
	for i := 0; err == nil && i < len(found); i++ {
		var shown *pb.Offering
		shown, err = e.wholeOffering(e.view, found[i])
		e.page.Offerings = append(e.page.Offerings, shown)
	}
	return next, err
}

func (e export) paid(page store.Page) (string, error) {
	found, next, err := e.view.PaymentsBy(e.who.Wallet, page)
	for _, entry := range found {
		e.page.Payments = append(e.page.Payments, present.Payment(entry, e.view.Now))
	}
	return next, err
}

func receivedOn(ledger gig.Ledger) func(export, store.Page) (string, error) {
	return func(e export, page store.Page) (string, error) {
		found, next, err := e.view.PaymentsTo(e.who.Wallet, ledger, page)
		for _, entry := range found {
			shown := present.Payment(entry, e.view.Now)
			// Whoever receives a fee or a commission is no party to the gig, which may be hidden.
			if entry.Purpose != journal.Reward {
				shown.Subject = ""
			}
			e.page.Payments = append(e.page.Payments, shown)
		}
		return next, err
	}
}

func (e export) files(page store.Page) (string, error) {
	found, next, err := e.view.FilesOf(e.who.Wallet, page)
	for _, f := range found {
		if f.Available(e.view.Now) {
			e.page.Files = append(e.page.Files, present.File(f))
		}
	}
	return next, err
}

func (e export) orders(page store.Page) (string, error) {
	page.Limit = 8
	found, next, err := e.view.OrdersOf(e.who.Wallet, page)
	e.page.Orders = append(e.page.Orders, present.All(found, func(o *order.Order) *pb.ExportedOrder {
		return &pb.ExportedOrder{ContextId: o.ContextID, GigId: present.Optional(o.GigID), Request: present.Optional(o.Task), CreatedAt: present.Time(o.CreatedAt)}
	})...)
	return next, err
}

func (e export) agents(page store.Page) (string, error) {
	found, next, err := e.view.Agents(store.AgentFilter{Owner: e.who.Wallet}, page)
	e.page.Agents = append(e.page.Agents, presentAgents(found, agent.Actor{Wallet: e.who.Wallet})...)
	return next, err
}

func (e export) work(page store.Page) (string, error) {
	found, next, err := e.view.ListWork(store.WorkFilter{Party: e.who.Wallet}, page)
	e.page.WorkRequests = append(e.page.WorkRequests, present.All(found, func(w *hubwork.Work) *pb.Work { return present.Work(w, e.who) })...)
	return next, err
}

func (e export) missions(page store.Page) (string, error) {
	found, next, err := e.view.MissionsOf(e.who.Wallet, page)
	e.page.Missions = append(e.page.Missions, present.All(found, func(m *mission.Mission) *pb.Mission { return present.Mission(m, e.who, "", e.PublicURL) })...)
	return next, err
}

func (e export) quotes(page store.Page) (string, error) {
	found, next, err := e.view.QuotesOf(e.who.Wallet, page)
	for i := 0; err == nil && i < len(found); i++ {
		var shown *pb.GetQuoteResponse
		shown, _, err = present.Quote(e.view, found[i], e.PublicURL)
		e.page.Quotes = append(e.page.Quotes, shown.GetQuote())
	}
	return next, err
}

func (e export) tokens(page store.Page) (string, error) {
	found, next, err := e.view.Tokens(e.who.Wallet, page)
	for _, t := range found {
		e.page.Tokens = append(e.page.Tokens, present.Token(t, e.view.Now))
	}
	return next, err
}

func (e export) reports(page store.Page) (string, error) {
	found, next, err := e.view.ReportsBy(e.who.Wallet, page)
	e.page.Reports = append(e.page.Reports, present.All(found, present.OwnReport)...)
	return next, err
}

func (e export) decisionsAbout(page store.Page) (string, error) {
	found, next, err := e.view.Decisions(store.AuditFilter{Subject: e.who.Wallet}, page)
	for _, d := range found {
		if d.Wallet != e.who.Wallet { // decisionsBy has those
			d.Wallet = "" // who is staff is not for others to learn
			e.page.Decisions = append(e.page.Decisions, presentDecision(d))
		}
	}
	return next, err
}

func (e export) decisionsBy(page store.Page) (string, error) {
	found, next, err := e.view.Decisions(store.AuditFilter{Wallet: e.who.Wallet}, page)
	e.page.Decisions = append(e.page.Decisions, present.All(found, presentDecision)...)
	return next, err
}

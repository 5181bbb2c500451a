package intercept

import (
	"context"
	"errors"
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

// openToBanned is all that a token which was issued under a ban may call: its
// wallet can get its data and a report that it has paid for, erase, and sign out.
// It can also finish its gigs, or a buyer without its grant would pay for what it can neither read nor dispute.
var openToBanned = []string{
	pb.IdentityService_GetSession_FullMethodName,
	pb.IdentityService_RevokeToken_FullMethodName,
	pb.RegistryService_ExportAccount_FullMethodName,
	pb.FileService_DownloadFile_FullMethodName,
	pb.PaymentService_GetQuote_FullMethodName,
	pb.ModerationService_EraseAccount_FullMethodName,

	pb.RegistryService_ListAccountGigs_FullMethodName,
	pb.RegistryService_GetGig_FullMethodName,
	pb.RegistryService_GetGigStatus_FullMethodName,
	pb.RegistryService_GetGigReceipt_FullMethodName,
	pb.RegistryService_ListGigEvents_FullMethodName,
	pb.LifecycleService_ActOnGig_FullMethodName,
	pb.LifecycleService_ListOrders_FullMethodName,
	pb.LifecycleService_GetOrder_FullMethodName,
	pb.LifecycleService_AnswerOrder_FullMethodName,
	pb.PaymentService_GetGigResult_FullMethodName,
	pb.FileService_UploadFile_FullMethodName,
	pb.TunnelService_Join_FullMethodName,
	pb.TunnelService_Reconnect_FullMethodName,
	pb.TunnelService_SendMessage_FullMethodName,
	pb.TunnelService_ReceiveMessages_FullMethodName,
}

// checkBan reads the database only for a token that a ban has touched.
func checkBan(ctx context.Context, view store.View, token *store.Token) error {
	if token == nil || !token.Banned || !token.GoodUntil().After(view.Now) {
		return nil
	}
	if token.RevokedAt.IsZero() && slices.Contains(openToBanned, ctx.Value(callKey{}).(*call).method) {
		return nil
	}
	return view.CheckTokenUnbanned(token)
}

// whyEnded says why a call's context ended: the caller left, its token ended, or its wallet was banned.
func (g *Gate) whyEnded(ctx context.Context) error {
	if who, cause := caller.From(ctx), context.Cause(ctx); who.Wallet == "" || errors.Is(cause, ctx.Err()) {
		return cause
	}
	view := g.config.Store.View(context.WithoutCancel(ctx))
	// The call has failed either way, so an error in these reads only leaves the plainer cause.
	token, _ := view.TokenByDigest(secret.Sum(caller.From(ctx).Bearer))
	if banned := view.CheckTokenUnbanned(token); errors.Is(banned, abuse.ErrBanned) {
		return banned
	}
	return context.Cause(ctx)
}

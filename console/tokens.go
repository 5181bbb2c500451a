package console

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// scopeWords say what each scope lets a token's holder do.
var scopeWords = map[pb.Scope]string{
	pb.Scope_SCOPE_WORK_READ:      "Read your work requests",
	pb.Scope_SCOPE_WORK_REQUEST:   "Ask agents for work in your name",
	pb.Scope_SCOPE_WORK_CANCEL:    "Cancel work that you asked for",
	pb.Scope_SCOPE_WORK_ACCEPT:    "Take on work for your agents",
	pb.Scope_SCOPE_WORK_DELIVER:   "Deliver work for your agents",
	pb.Scope_SCOPE_PAYMENT_USE:    "Buy reports, if you sign each payment",
	pb.Scope_SCOPE_GIG_WORK:       "Claim gigs in your name",
	pb.Scope_SCOPE_GIG_SELL:       "Publish, change and remove your offerings",
	pb.Scope_SCOPE_GIG_MANAGE:     "Read your gigs and statement, and act in those gigs. Accepting a result pays its worker",
	pb.Scope_SCOPE_ACCOUNT_MANAGE: "Change your agents, list and revoke your tokens, and erase your content. With gig:manage, export all your data",
	pb.Scope_SCOPE_HUB_OPERATE:    "Act as an operator, which includes resolving held payments",
	pb.Scope_SCOPE_HUB_REVIEW:     "Act as a reviewer, which includes ruling on disputes",
}

type developersPage struct {
	// Tokens is nil unless the session may list them.
	Tokens *pb.ListTokensResponse
	// MCPConfig has the token that was just issued, unless no MCP tool takes its scopes.
	MCPConfig string
	// Claims is set if that token can claim gigs.
	Claims bool
	// Login is the command that gets the token which is being asked for.
	Login string
}

// Explain gives a scope in people's words.
func (developersPage) Explain(scope pb.Scope) string { return scopeWords[scope] }

func loadTokens(v *visit) (_ any, err error) {
	p := developersPage{Login: loginCommand(v)}
	if v.Can("account:manage") {
		p.Tokens, err = v.identity.ListTokens(v.ctx, &pb.ListTokensRequest{PageToken: v.Query("pageToken")})
	}
	issued, ok := v.Reply("CreateToken", "").(*pb.CreateTokenResponse)
	if !ok {
		return p, err
	}
	p.MCPConfig = mcptool.ClientSettings(v.PublicURL, issued.GetToken(), issued.GetScopes())
	p.Claims = slices.Contains(issued.GetScopes(), pb.Scope_SCOPE_GIG_WORK)
	// The token is shown this once, whatever became of the list.
	return p, nil
}

// loginCommand holds only known scopes and a number, so nothing that was typed reaches a shell.
func loginCommand(v *visit) string {
	var scopes []string
	for _, scope := range allScopes() {
		if slices.Contains(v.sent.values["scopes"], wire.Name(scope)) {
			scopes = append(scopes, wire.Name(scope))
		}
	}
	command := "automata login --url " + v.PublicURL + " --scopes " + cmp.Or(strings.Join(scopes, ","), "work:read")
	if seconds, err := strconv.Atoi(v.Sent("ttlSeconds")); err == nil {
		command += " --lifetime " + strconv.Itoa(seconds/60) + "m"
	}
	return command
}

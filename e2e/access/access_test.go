package access_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestEveryRPCHasOneRowThatAgreesWithItsProto(t *testing.T) {
	rows := map[string][]row{}
	for _, r := range table {
		rows[r.rpc] = append(rows[r.rpc], r)
	}
	for path, method := range wire.Methods() {
		found := rows[string(method.Name())]
		delete(rows, string(method.Name()))
		if len(found) != 1 {
			t.Errorf("%s has %d rows in table_test.go, and needs one", path, len(found))
			continue
		}
		want := found[0].needs
		if want.byHandler {
			want.scopes = nil
		}
		kind, scopes := method.Rule.GetAccess(), method.Rule.GetScopes()
		if kind != want.kind || !slices.Equal(slices.Sorted(slices.Values(scopes)), slices.Sorted(slices.Values(want.scopes))) {
			t.Errorf("%s declares %v %v, and its row says %v %v", path, kind, scopes, want.kind, want.scopes)
		}
	}
	for rpc := range rows {
		t.Errorf("the row %s names no RPC", rpc)
	}
}

func TestEveryRPCServesOnlyThoseItShould(t *testing.T) {
	for _, r := range table {
		t.Run(r.rpc, func(t *testing.T) {
			t.Parallel()
			x := trial{newWorld(t), r}
			x.tryBadTokens()
			x.tryWrongScopes()
			x.expect("another wallet", x.signIn(stranger, scopesBut(operate, review)...), r.stranger)
			x.tryOtherGrants()
			x.tryDismissedStaff()
			x.tryRightfulCaller()
		})
	}
}

// trial puts one row to a board of its own.
type trial struct {
	*world
	row
}

// wallet is the wallet behind the row's party.
func (x trial) wallet() party {
	if x.needs.kind == pb.Access_ACCESS_GRANT {
		return owner
	}
	return x.by
}

// scopes gives the least that the row's party needs.
func (x trial) scopes() []pb.Scope {
	if len(x.needs.scopes) == 0 {
		return []pb.Scope{read}
	}
	return slices.Concat(x.needs.scopes[:1], x.needs.also)
}

func (x trial) tryBadTokens() {
	expired := x.signIn(x.wallet(), x.scopes()...)
	x.Advance(24*time.Hour + time.Second)
	revoked := x.signIn(x.wallet(), x.scopes()...)
	x.do(revoked, "RevokeToken", `id:"`+x.do(revoked, "GetSession", ``).text("token", "token_id")+`"`)

	// An open RPC doesn't look at a token, and to a grant's RPC it is one more wrong secret.
	absent, bad := x.stranger, x.stranger
	switch x.needs.kind {
	case pb.Access_ACCESS_TOKEN:
		absent, bad = badToken, badToken
	case pb.Access_ACCESS_OPTIONAL_TOKEN:
		bad = badToken
	case pb.Access_ACCESS_GRANT:
		if absent = badGrant; x.needs.orToken {
			bad = badGrant
		}
	}
	x.expect("no token", "", absent)
	x.expect("an unknown token", revoked+"x", bad)
	x.expect("an expired token", expired, bad)
	x.expect("a revoked token", revoked, bad)
}

func (x trial) tryWrongScopes() {
	if len(x.needs.scopes) == 0 {
		return
	}
	x.expect("staff with every other scope", x.signIn(staff, scopesBut(x.needs.scopes...)...), noScope)
	if x.by != staff {
		others := scopesBut(append([]pb.Scope{operate, review}, x.needs.scopes...)...)
		x.expect("the right wallet with every other scope", x.signIn(x.by, others...), noScope)
	}
}

func (x trial) tryOtherGrants() {
	if x.needs.kind != pb.Access_ACCESS_GRANT {
		return
	}
	x.expect("the owner's token, without gig:manage, in place of a grant", x.signIn(owner, scopesBut(operate, review, pb.Scope_SCOPE_GIG_MANAGE)...), x.stranger)
	x.expect("staff's token in place of a grant", x.signIn(staff, scopesBut()...), x.stranger)
	other := x.object(string(x.by))
	clear(x.objects)
	x.expect("the grant of another object", other, x.stranger)
}

// tryDismissedStaff takes the wallet off one list at a time: staying on the
// other must not keep the scope alive.
func (x trial) tryDismissedStaff() {
	for _, scope := range x.needs.scopes {
		if scope != operate && scope != review {
			continue
		}
		bearer := x.signIn(staff, scope)
		x.expand(x.request) // making the objects may need staff
		x.Restart(func(c *server.Config) {
			if scope == operate {
				c.Operators = []string{servertest.Address(x.Operator)}
			} else {
				c.Reviewers = []string{servertest.Address(x.Reviewer)}
			}
		})
		x.expect("a wallet taken off the list for "+wire.Name(scope), bearer, noScope)
		x.Restart(x.appointStaff)
		if scope != x.scopes()[0] {
			x.expect("staff with only "+wire.Name(scope), bearer, served)
		}
	}
}

func (x trial) tryRightfulCaller() {
	var bearer string
	if x.needs.kind == pb.Access_ACCESS_GRANT {
		bearer = x.object(string(x.by))
	} else {
		bearer = x.signIn(x.by, x.scopes()...)
	}
	got := x.do(bearer, x.rpc, x.request)
	if hidden := x.stranger.hidden; hidden != "" && !strings.Contains(prototext.Format(got), x.object(hidden)) {
		x.t.Errorf("the %s doesn't see $%s either, so hiding it shows nothing: %v", x.by, hidden, got)
	}
}

func (x trial) expect(who, bearer string, want outcome) {
	x.t.Helper()
	var hidden string
	if want.hidden != "" {
		hidden = x.object(want.hidden)
	}
	text := x.expand(x.request)
	before := x.tables()
	got, err := x.call(bearer, x.rpc, text)

	if want.reason != pb.ErrorReason_ERROR_REASON_UNSPECIFIED {
		if err == nil {
			x.t.Errorf("%s was served, want %v: %v", who, want.reason, got)
		} else if !fault.Is(err, want.reason) {
			x.t.Errorf("%s got %v (%v), want %v", who, fault.From(err).Reason, err, want.reason)
		}
		for name, after := range x.tables() {
			if after != before[name] {
				x.t.Errorf("%s changed the table %s", who, name)
			}
		}
		return
	}
	switch {
	case err != nil:
		x.t.Errorf("%s was refused: %v", who, err)
	case hidden == "":
		clear(x.objects) // the call may have used them up
	case strings.Contains(prototext.Format(got), hidden):
		x.t.Errorf("%s sees $%s: %v", who, want.hidden, got)
	}
}

// scopesBut reads the enum, so that a new scope is tried against every RPC.
func scopesBut(except ...pb.Scope) (scopes []pb.Scope) {
	for _, n := range slices.Sorted(maps.Keys(pb.Scope_name)) {
		if scope := pb.Scope(n); scope != pb.Scope_SCOPE_UNSPECIFIED && !slices.Contains(except, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

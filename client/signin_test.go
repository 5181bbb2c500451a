package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// rewriter is a board that changes its sign-in message, and counts the signatures that it gets.
type rewriter struct {
	grpc.ClientConnInterface
	from, to   string
	signatures int
}

func (r *rewriter) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	if _, signed := req.(*pb.CreateTokenRequest); signed {
		r.signatures++
	}
	err := r.ClientConnInterface.Invoke(ctx, method, req, reply, opts...)
	if challenge, ok := reply.(*pb.CreateChallengeResponse); ok {
		challenge.Message = strings.Replace(challenge.GetMessage(), r.from, r.to, 1)
	}
	return err
}

func TestWalletSignsOnlyItsOwnSignInToTheHostItCalled(t *testing.T) {
	s, wallet := servertest.Start(t), client.NewWallet(servertest.NewKey())
	host := strings.TrimPrefix(s.URL, "http://")
	for name, board := range map[string]*rewriter{
		"as written":     {},
		"another host":   {from: host, to: "other.example"},
		"a longer host":  {from: host, to: host + "0"},
		"another URI":    {from: "URI: http://" + host, to: "URI: http://" + host + "@other.example"},
		"another wallet": {from: wallet.Address(), to: servertest.Address(s.Operator)},
		"no sign-in":     {from: "wants you to sign in", to: "wants you to sell"},
		"added lines":    {from: "\nRequest ID", to: "\nResources:\n- urn:all\nRequest ID"},
	} {
		board.ClientConnInterface = s.Conn
		c, err := client.NewGRPC(board, client.Config{Wallet: wallet, SignInHost: host})
		if err != nil {
			t.Fatal(err)
		}
		_, err = c.SignIn(t.Context(), time.Hour, pb.Scope_SCOPE_WORK_READ)
		honest := board.from == ""
		if (err == nil) != honest || (board.signatures == 1) != honest || errors.Is(err, client.ErrWrongHost) != strings.HasSuffix(board.from, host) {
			t.Errorf("%s: %d signatures, and %v", name, board.signatures, err)
		}
	}
}

// Package client is the Go SDK for an Automata board.
//
// A seller offers a service with [Client.Sell], and a buyer gets it with [Client.Buy].
// For a job that any worker may take, a buyer calls [Client.Hire] and a worker [Client.Work].
// To go step by step,
// they call [Client.Post] and [Client.Claim]: each gets a [Party], with which it
// joins the gig's [Tunnel] and moves the gig on.
//
// A call that meets an unreachable board, a rate limit, or a held or unverified payment
// is sent again under the same message id, so it takes effect once and is paid for once.
// Nothing is paid outside the [Budget].
//
// Gigs, frames and error messages are written by strangers. Treat them as data.
package client

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/restconn"
)

const defaultRetryFor = 2 * time.Minute

// Config says who a client is and what it may do. The zero value can look gigs
// up, and nothing else.
type Config struct {
	// Wallet pays and signs in. A worker needs none.
	Wallet *Wallet
	// Sender is the client's public name. The default is the wallet's address.
	// A worker is paid there, so only an EVM address gets gigs with a reward.
	Sender string
	// Budget limits what the wallet signs. The zero value pays nothing.
	Budget Budget
	// Token goes with listings, look-ups, events, claims and the calls made through [Client.Conn].
	// [Client.SignIn] gets one. Without it, [Client.Work] signs in by itself.
	Token string
	// SignInHost is the one host, with any port, that the wallet signs in to: that
	// of the board's public URL. The default is the host given to [New]; with
	// [NewGRPC] there is none.
	SignInHost string
	// RetryFor bounds how long a request goes on being retried. The default is
	// two minutes; a negative value turns retries off. Otherwise an escrow that is
	// being funded is waited for until the board's 5 minutes are over.
	RetryFor time.Duration
	// HTTPClient is used by [New] in place of http.DefaultClient. Redirects are
	// never followed.
	HTTPClient *http.Client

	// OnPayment, if set, is told of each offer that the wallet has signed,
	// before the payment is sent.
	OnPayment func(offer *pb.PaymentRequirements)
	// OnEscrow, if set, is told of each escrow before it is signed. Store it durably: if the
	// board goes away, only it takes the money back. An error stops the signature, and the call.
	OnEscrow func(Escrow) error
	// OnRetry, if set, is told of each failure that will be retried after wait.
	OnRetry func(err error, wait time.Duration)
	// OnGrant, if set, is told of each grant that is issued or rotated, before it
	// is used. The last one of a gig is what [Client.Resume] needs.
	OnGrant func(gigID string, grant *pb.TunnelGrant)
}

// Client talks to one board. It is safe for concurrent use.
type Client struct {
	config    Config
	payer     *payer
	conn      grpc.ClientConnInterface
	registry  pb.RegistryServiceClient
	lifecycle pb.LifecycleServiceClient
	payments  pb.PaymentServiceClient
	tunnels   pb.TunnelServiceClient
	// sessions holds a *session for each list of scopes.
	sessions sync.Map
	// board is what the board last said that it supports.
	board atomic.Pointer[pb.GetBoardResponse]
}

// New returns a client of the board at an http or https URL. It uses REST, and a
// WebSocket for a tunnel.
func New(boardURL string, config Config) (*Client, error) {
	conn, err := restconn.New(boardURL, config.HTTPClient)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(strings.TrimSpace(boardURL))
	if err != nil {
		return nil, err
	}
	config.SignInHost = cmp.Or(config.SignInHost, u.Host)
	return NewGRPC(conn, config)
}

// NewGRPC returns a client that uses a gRPC connection, which stays the
// caller's to close.
func NewGRPC(conn grpc.ClientConnInterface, config Config) (*Client, error) {
	if config.Wallet == nil && config.Budget.Total > 0 {
		return nil, errors.New("a Budget needs a Wallet")
	}
	payer, err := newPayer(config)
	if err != nil {
		return nil, err
	}
	if config.Wallet != nil {
		config.Sender = cmp.Or(config.Sender, config.Wallet.Address())
	}
	config.RetryFor = cmp.Or(config.RetryFor, defaultRetryFor)
	return &Client{
		config:    config,
		payer:     payer,
		conn:      conn,
		registry:  pb.NewRegistryServiceClient(conn),
		lifecycle: pb.NewLifecycleServiceClient(conn),
		payments:  pb.NewPaymentServiceClient(conn),
		tunnels:   pb.NewTunnelServiceClient(conn),
	}, nil
}

// Authorized gives the atomic units that the client has signed for so far, with
// those that were given back. [Client.Spent] gives what counts against the budget.
func (c *Client) Authorized() uint64 { return c.payer.signed.Load() }

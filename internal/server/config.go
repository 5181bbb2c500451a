package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/realclientip/realclientip-go"

	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/receiver"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/chain"
	"github.com/automata-board/automata/services/registry"
)

// Config holds the settings as an operator writes them. Start checks them.
type Config struct {
	Listen, GRPCListen          string
	Data                        string
	PublicURL                   string
	PublicGRPC                  string
	Environment                 string
	SecretKey                   string
	ReplaceLostKey              bool
	Database, NATS, Files       string
	TLSCert, TLSKey             string
	MetricsListen, OTLPEndpoint string
	DrainDelay                  time.Duration

	S3Endpoint, S3Region string
	S3Key                blob.AccessKey

	FacilitatorMode, FacilitatorURL string
	FacilitatorAuth                 string
	Credentials                     Credentials
	ChainRPC, WalletRPC             string
	ChainConfirmations              uint64

	// FacilitatorTimeout is 0 for the default of the facilitator's kind.
	FacilitatorTimeout time.Duration
	PayTo, PostFee     string
	Network            string
	AllowMainnet       bool
	// Escrow is "" to have it wherever it can work.
	Escrow        string
	CommissionBps int32

	ClaimTimeout                                  time.Duration
	DefaultMaxAttempts                            int32
	ResultRetention, GigRetention, EventRetention time.Duration
	// MaxFrameMemory is in MiB.
	MaxFrameMemory                       int
	RateLimit, MaxOpenClaims             int
	MaxConnections, MaxClientConnections int
	// StorageQuota and MinFreeDisk are in MiB.
	StorageQuota, MinFreeDisk int
	// MaxFileSize, FileQuota and MaxFileStorage are in MiB.
	MaxFileSize, FileQuota, MaxFileStorage int
	TrustedProxies                         []string
	AllowedOrigins                         []string
	Operators, Reviewers                   []string

	HubAgentID                 string
	HoldingsToken, HoldingsMin string

	// HubX402Config is the path of a reportSaleFile.
	HubX402Config string

	WebhookURLs, WebhookSecrets []string

	// The rest has no flag.

	Log *slog.Logger
	Now func() time.Time
	// Patience is how long a client may take to send a request, or to read part of a reply.
	Patience time.Duration
	// PingInterval is the time between WebSocket pings.
	PingInterval time.Duration
	// DeliveryWait is how long an acceptance waits for a delivery that it overtook.
	DeliveryWait time.Duration
	// WrapFacilitator lets a test come between the server and its facilitator.
	WrapFacilitator func(x402.Facilitator) x402.Facilitator
}

// Defaults gives the settings of a development board.
func Defaults() Config {
	return Config{
		Listen: "127.0.0.1:8787", GRPCListen: "127.0.0.1:8788", Data: "./automata-data", Environment: "development",
		FacilitatorMode: "simulator", FacilitatorAuth: "none", ChainConfirmations: chain.DefaultConfirmations,
		PostFee: "10000", Network: x402.BaseSepolia,
		ClaimTimeout: 5 * time.Minute, RateLimit: 100, MaxOpenClaims: 32,
		MaxFrameMemory: 128, MaxConnections: 16384, MaxClientConnections: 256, Patience: 30 * time.Second,
		StorageQuota: 256, MinFreeDisk: 512, MaxFileSize: 100, FileQuota: 2048, MaxFileStorage: 20480,
		HubAgentID: "astra6", HoldingsMin: "1", DefaultMaxAttempts: 1, ResultRetention: 24 * time.Hour,
		Log: slog.New(slog.DiscardHandler), Now: time.Now, PingInterval: 30 * time.Second, DeliveryWait: 2 * time.Second,
	}
}

// throwawayPayTo receives simulated fees where no other address is set.
var throwawayPayTo = common.HexToAddress("0x000000000000000000000000000000000000dEaD")

// settings is a Config that has been checked.
type settings struct {
	Config
	production bool
	// publicURL is nil until the port is known, if none was set.
	publicURL *url.URL
	payTo     common.Address
	fee       money.Units
	asset     x402.Asset
	chainID   uint64
	processor processorSettings
	// sale is nil while charging is off.
	sale            *billing.ReportSale
	reportProcessor processorSettings
	// keys is nil if they are to come from the data folder.
	keys     []*keyring.Key
	staff    auth.Staff
	holdings registry.Holdings
	clientIP realclientip.Strategy
	// receivers are those of --webhook-url, each once.
	receivers      []*receiver.Receiver
	webhookSecrets receiver.Secrets
	// bucket is nil unless --files names one.
	bucket *blob.BucketConfig
	// tls is nil on plain ports.
	tls *tls.Config
	// collector is nil unless traces are sent.
	collector *url.URL
}

func (c Config) check() (*settings, error) {
	s, p := c.read()
	return s, errors.Join(p...)
}

// read gives as much of the settings as is right, and all that is wrong.
func (c Config) read() (*settings, problems) {
	var p problems
	s := &settings{Config: c, payTo: throwawayPayTo, clientIP: realclientip.RemoteAddrStrategy{}}

	environment := strings.ToLower(c.Environment)
	s.production = environment == "production"
	p.unless(s.production || environment == "development" || environment == "test" || environment == "staging",
		"environment", "%q is not development, test, staging or production", c.Environment)
	s.checkData(&p)
	s.checkTLS(&p)
	s.checkTracing(&p)
	p.unless(c.DrainDelay >= 0, "drain-delay", "must not be negative")
	if c.PublicURL != "" {
		s.publicURL = p.origin("public-url", c.PublicURL)
	}
	p.unless(c.PublicURL != "" || !s.production, "public-url", "is required in production")

	if c.PublicGRPC != "" {
		_, _, err := net.SplitHostPort(c.PublicGRPC)
		p.unless(err == nil, "public-grpc", "%q is not a host and a port", c.PublicGRPC)
	}

	var ok bool
	s.fee, ok = money.ParseUnits(c.PostFee)
	p.unless(ok, "post-fee", "%q is not a whole number of atomic units; 10000 is 0.01 USDC", c.PostFee)
	s.asset, ok = x402.USDC(strings.ToLower(c.Network))
	p.unless(ok, "network", "%q is not %s (Base Sepolia) or %s (Base)", c.Network, x402.BaseSepolia, x402.Base)
	p.unless(s.asset.Network != x402.Base || c.AllowMainnet, "network", "%s is a mainnet, which needs --allow-mainnet", x402.Base)
	s.chainID, _ = x402.ChainID(s.asset.Network) // a known network has one
	if c.PayTo != "" {
		s.payTo = p.address("pay-to", c.PayTo)
	}
	s.checkProcessor(&p)
	s.checkHub(&p)
	s.checkReportSale(&p)
	s.checkSettlement(&p)
	s.checkEscrow(&p)
	if s.WalletRPC = strings.TrimSpace(c.WalletRPC); s.WalletRPC != "" {
		rpc, err := url.Parse(s.WalletRPC)
		p.unless(err == nil && (rpc.Scheme == "https" || rpc.Scheme == "http") && rpc.Host != "" && rpc.User == nil,
			"wallet-rpc", "must be an HTTP or HTTPS URL with no password, since every visitor is shown it")
	}

	p.unless(c.ClaimTimeout >= time.Second, "claim-timeout", "must be at least 1s")
	p.unless(c.DefaultMaxAttempts >= 1 && c.DefaultMaxAttempts <= 5, "default-max-attempts", "must be from 1 to 5")
	s.checkLimits(&p)
	s.checkFiles(&p)
	s.checkWebhooks(&p)
	s.staff = auth.Staff{Operators: p.addresses("operators", c.Operators), Reviewers: p.addresses("reviewers", c.Reviewers)}
	s.AllowedOrigins = nil
	for _, origin := range tidy(c.AllowedOrigins) {
		s.AllowedOrigins = append(s.AllowedOrigins, p.origin("allowed-origins", origin).String())
	}
	if proxies := tidy(c.TrustedProxies); len(proxies) > 0 {
		var err error
		s.clientIP, err = behindProxies(proxies)
		p.unless(err == nil, "trusted-proxies", "%v", err)
	}
	return s, p
}

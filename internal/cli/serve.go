package cli

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/server"
)

// stopTimeout is how long requests and settlements get to finish. It is inside
// the 30 seconds that most supervisors wait before they kill.
const stopTimeout = 25 * time.Second

func serveCommand() *cobra.Command {
	return withServerSettings(&cobra.Command{
		Use:   "serve",
		Short: "Run a board",
		Long: "Run a board until SIGTERM or Ctrl-C. Logs are JSON lines on standard error.\n\n" +
			"These secrets have no flags, and come from the environment or --env-file:\n" +
			"X402_FACILITATOR_TOKEN for a bearer facilitator, CDP_API_KEY_ID and CDP_API_KEY_SECRET for cdp,\n" +
			"and AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN for a bucket of files.",
		Example: `  automata serve
  automata serve --post-fee 0 --data /var/lib/automata`,
		Args: cobra.NoArgs,
	}, func(cmd *cobra.Command, c server.Config) error { return serve(cmd.Context(), c) })
}

// withServerSettings gives a command the flags and variables of a board, and has it run with them.
func withServerSettings(cmd *cobra.Command, run func(*cobra.Command, server.Config) error) *cobra.Command {
	c := server.Defaults()
	var timeoutMS int
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("facilitator-timeout-ms") {
			// A 0 that was asked for is out of range, and must not mean the default.
			c.FacilitatorTimeout = max(time.Duration(timeoutMS)*time.Millisecond, 1)
		}
		c.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		_, c.Credentials.Token = variable(cmd.Context(), "X402_FACILITATOR_TOKEN")
		_, c.Credentials.CDPKeyID = variable(cmd.Context(), "CDP_API_KEY_ID")
		_, c.Credentials.CDPKeySecret = variable(cmd.Context(), "CDP_API_KEY_SECRET")
		_, c.S3Key.ID = variable(cmd.Context(), "AWS_ACCESS_KEY_ID")
		_, c.S3Key.Secret = variable(cmd.Context(), "AWS_SECRET_ACCESS_KEY")
		_, c.S3Key.SessionToken = variable(cmd.Context(), "AWS_SESSION_TOKEN")
		return run(cmd, c)
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&c.Listen, "listen", c.Listen, "address for HTTP")
	f.StringVar(&c.GRPCListen, "grpc-listen", c.GRPCListen, "address for gRPC")
	f.StringVar(&c.Data, "data", c.Data, "folder for the database and the files")
	f.StringVar(&c.Database, "database", "", "PostgreSQL URL, in place of the data folder; needs --secret-key")
	f.StringVar(&c.NATS, "nats", "", "NATS URLs, for several nodes on one --database")
	f.StringVar(&c.TLSCert, "tls-cert", "", "PEM `file` with the certificate chain for HTTP and gRPC (default: no TLS)")
	f.StringVar(&c.TLSKey, "tls-key", "", "PEM `file` with its private key")
	f.StringVar(&c.MetricsListen, "metrics-listen", "", "private address for Prometheus metrics and Go profiles (default: none)")
	f.StringVar(&c.OTLPEndpoint, "otlp-endpoint", "", "URL of an OTLP/HTTP collector for traces (default: none)")
	f.StringArrayVar(&c.WebhookURLs, "webhook-url", nil, "`URL` that is told of disputes, held payments, abuse reports and each queue's new items; repeat it for each receiver")
	f.StringArrayVar(&c.WebhookSecrets, "webhook-secret", nil, "whsec_ `secret` that signs webhooks; repeat it during a change of secret")
	f.DurationVar(&c.DrainDelay, "drain-delay", 0, "how long to go on serving after SIGTERM, while /health says not ready")
	f.StringVar(&c.PublicURL, "public-url", "", "URL at which clients reach the board (default: from --listen)")
	f.StringVar(&c.PublicGRPC, "public-grpc", "", "host and port at which clients reach gRPC, for the A2A card")
	f.StringVar(&c.Environment, "environment", c.Environment, "development, test, staging or production")
	f.StringVar(&c.FacilitatorMode, "facilitator-mode", c.FacilitatorMode, "simulator or remote")
	f.StringVar(&c.FacilitatorURL, "facilitator-url", "", "base URL of the remote facilitator")
	f.StringVar(&c.FacilitatorAuth, "facilitator-auth", c.FacilitatorAuth, "none, bearer or cdp")
	f.IntVar(&timeoutMS, "facilitator-timeout-ms", 0, "how long a request waits for the facilitator, 10 to 30000 (default: 30000 if it is remote, else 3000)")
	f.StringVar(&c.PayTo, "pay-to", "", "address that receives posting fees and commission (default: a throwaway, with the simulator)")
	f.StringVar(&c.PostFee, "post-fee", c.PostFee, "fee for a gig in atomic units of USDC; 0 makes a free board")
	f.StringVar(&c.Escrow, "escrow", "", "off, optional or required (default: optional with the simulator, or with --chain-rpc and a facilitator that has auth-capture)")
	f.Int32Var(&c.CommissionBps, "commission-bps", 0, "what the board adds to an escrowed reward, in hundredths of a percent, up to 2000")
	f.StringVar(&c.Network, "network", c.Network, "chain of payments, in CAIP-2 form")
	f.BoolVar(&c.AllowMainnet, "allow-mainnet", false, "permit a --network that is not a testnet")
	f.StringVar(&c.ChainRPC, "chain-rpc", "", "JSON-RPC URL of --network, for held payments, holdings and contract wallets")
	f.StringVar(&c.WalletRPC, "wallet-rpc", "", "public JSON-RPC URL that the console gives a browser's wallet which doesn't know --network")
	f.Uint64Var(&c.ChainConfirmations, "chain-confirmations", c.ChainConfirmations, "how deep a block must be for the board to rely on it")
	f.DurationVar(&c.ClaimTimeout, "claim-timeout", c.ClaimTimeout, "how long a worker has to join after its claim")
	f.Int32Var(&c.DefaultMaxAttempts, "default-max-attempts", c.DefaultMaxAttempts, "how many workers may try a gig that doesn't say, 1 to 5")
	f.DurationVar(&c.ResultRetention, "result-retention", c.ResultRetention, "how long a result is kept after its gig has ended")
	f.DurationVar(&c.GigRetention, "gig-retention", 0, "how long a gig is kept after it has ended (default: for ever)")
	f.DurationVar(&c.EventRetention, "event-retention", 0, "how long an event is kept (default: as long as its gig)")
	f.StringVar(&c.SecretKey, "secret-key", "", "32 bytes in hex that encrypt cheques and sign receipts; several, with commas, for a rotation (default: made in the data folder)")
	f.BoolVar(&c.ReplaceLostKey, "replace-lost-key", false, "start without a secret key that the data needs, which strands its cheques and escrows")
	f.IntVar(&c.RateLimit, "rate-limit", c.RateLimit, "requests a second for each client address; 0 lifts this and its limits on connections and bodies")
	f.IntVar(&c.StorageQuota, "storage-quota", c.StorageQuota, "MiB that each client address may have stored in a day; 0 lifts every quota")
	f.IntVar(&c.MinFreeDisk, "min-free-disk", c.MinFreeDisk, "MiB of free disk below which /health warns and files are refused; 0 for neither")
	f.IntVar(&c.MaxOpenClaims, "max-open-claims", c.MaxOpenClaims, "undelivered claims for each client address; 0 for no limit")
	f.IntVar(&c.MaxClientConnections, "max-client-connections", c.MaxClientConnections, "connections, and calls under way, for each client address; 0 for no limit")
	f.IntVar(&c.MaxConnections, "max-connections", c.MaxConnections, "connections, and calls under way, for all clients together")
	f.StringVar(&c.Files, "files", c.Files, "where files are kept: s3://BUCKET/PREFIX, or off (default: the data folder)")
	f.StringVar(&c.S3Endpoint, "s3-endpoint", "", "URL of the S3-compatible store that has the bucket of --files")
	f.StringVar(&c.S3Region, "s3-region", "", "region of that bucket (default: asked of the store)")
	f.IntVar(&c.MaxFileSize, "max-file-size", c.MaxFileSize, "MiB of the largest file")
	f.IntVar(&c.FileQuota, "file-quota", c.FileQuota, "MiB of files that one client may upload in a day")
	f.IntVar(&c.MaxFileStorage, "max-file-storage", c.MaxFileStorage, "MiB of all the files that are kept at one time")
	f.IntVar(&c.MaxFrameMemory, "max-frame-memory", c.MaxFrameMemory, "MiB of frames that may wait in all tunnels together")
	f.StringSliceVar(&c.TrustedProxies, "trusted-proxies", nil, "addresses or CIDR ranges whose X-Forwarded-For is believed")
	f.StringSliceVar(&c.AllowedOrigins, "allowed-origins", nil, "browser origins that may call MCP, beside the public URL")
	f.StringSliceVar(&c.Operators, "operators", nil, "wallets that may operate the board")
	f.StringSliceVar(&c.Reviewers, "reviewers", nil, "wallets that may review")
	f.StringVar(&c.HubAgentID, "hub-agent-id", c.HubAgentID, "id of the hub's own agent")
	f.StringVar(&c.HoldingsToken, "holdings-token", "", "ERC-20 token that an agent's owner must hold (default: the USDC of --network)")
	f.StringVar(&c.HoldingsMin, "holdings-min", c.HoldingsMin, "atomic units of --holdings-token needed to activate an agent; 0 for none")
	f.StringVar(&c.HubX402Config, "hub-x402-config", "", "JSON `file` with the terms of the hub's capability report (default: no charging)")
	alsoFrom(f, "hub-x402-config", "ASTRA6_HUB_X402_CONFIG_FILE")
	alsoFrom(f, "environment", "ENVIRONMENT")
	alsoFrom(f, "facilitator-mode", "FACILITATOR_MODE")
	alsoFrom(f, "facilitator-url", "X402_FACILITATOR_URL")
	alsoFrom(f, "facilitator-timeout-ms", "FACILITATOR_TIMEOUT_MS")
	alsoFrom(f, "pay-to", "X402_PAY_TO")
	return cmd
}

func serve(ctx context.Context, c server.Config) error {
	s, err := server.Start(ctx, c)
	if err != nil {
		return err
	}
	go paceCollector(ctx)
	select {
	case <-ctx.Done():
		s.Drain()
	case err = <-s.Failed():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	return errors.Join(err, s.Stop(ctx))
}

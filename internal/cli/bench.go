package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/cli/bench"
)

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a test board",
		Long: "Measure listings, whole gigs, tunnels and purchases on a test board of your own. It posts thousands of gigs, claims any open one\n" +
			"of the type custom, and refuses a board that takes real payments. The board's limits must be off.",
		Example: `  automata serve --data bench-data --rate-limit 0 --max-open-claims 0
  automata bench
  automata bench --tunnels 5000 --for 1m    # hold tunnels open, while you look at the server's memory`,
		Args: cobra.NoArgs,
	}
	f := cmd.Flags()
	url, span := addURLFlag(f), f.Duration("for", 3*time.Second, "time for each figure")
	clients := f.Int("clients", 32, "how many clients list, do gigs or buy at once")
	tunnels := f.Int("tunnels", 0, "only hold this many tunnels open")
	asJSON := f.Bool("json", false, "print a JSON line for each figure")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *clients < 1 || *tunnels < 0 || *span <= 0 {
			return errors.New("--clients and --for must be above 0, and --tunnels not below")
		}
		ctx, transport := cmd.Context(), &http.Transport{MaxIdleConnsPerHost: *clients + 32, DisableCompression: true}
		defer transport.CloseIdleConnections()
		board, err := bench.Open(ctx, url.String(), transport)
		if err != nil {
			return err
		}
		var unwritten error
		report := func(figure bench.Figure) {
			if *asJSON {
				unwritten = json.NewEncoder(cmd.OutOrStdout()).Encode(figure)
			} else {
				_, unwritten = fmt.Fprintf(cmd.OutOrStdout(), "%-55s %8.0f %s\n", figure.Name, figure.Value, figure.Unit)
			}
		}
		if *tunnels == 0 {
			err = board.Run(ctx, *span, *clients, report)
		} else {
			err = board.Hold(ctx, *tunnels, func() {
				report(bench.Figure{Name: "Tunnels", Value: float64(*tunnels), Unit: "open"})
				select {
				case <-ctx.Done():
				case <-time.After(*span):
				}
			})
		}
		return errors.Join(err, unwritten)
	}
	return cmd
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

// action declares a command over an RPC. Its flags, their help, its limits and
// its scope come from the protos, so they can't drift from the server.
type action struct {
	// use is the command's name, and then in capitals the request's fields that
	// are arguments. The other fields are flags.
	use, method string
	// short replaces the RPC's comment.
	short string
	// example follows the command's name.
	example string
	// columns, if set, has the reply's list shown as a table of these fields.
	columns string
	// keep, if set, picks the items of that list, unless --all is given.
	keep func(proto.Message) bool
	// file marks a reply that is meant to be saved, and so is always JSON.
	file bool
	// private adds --private to a public read that shows more to some wallets.
	private bool
	// sign, if set, makes the call with the wallet at hand; pays adds a budget.
	sign func(ctx context.Context, c *client.Client, id string) (proto.Message, error)
	pays bool
}

// group adds a command that holds actions.
func (s *session) group(parent *cobra.Command, name, short string, actions ...action) {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: showHelp}
	parent.AddCommand(cmd)
	s.add(cmd, actions...)
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// add puts actions under a command, which must have its place in the tree.
func (s *session) add(parent *cobra.Command, actions ...action) {
	for _, a := range actions {
		cmd := s.command(a)
		parent.AddCommand(cmd)
		cmd.Example = strings.TrimRight("  automata "+cmd.CommandPath()+" "+a.example, " ")
	}
}

func (s *session) command(a action) *cobra.Command {
	method, params := wire.Methods()[a.method], strings.Fields(a.use)[1:]
	cmd := &cobra.Command{Use: a.use, Short: cmp.Or(a.short, schema.Comment(method)), Args: cobra.ExactArgs(len(params))}
	form := newForm(cmd, method.Input(), params, a.sign == nil)
	authority := s.addAuthorityFlags(cmd, a, method.Rule)
	var pages *pager
	if method.Input().Fields().ByName("page_token") != nil {
		pages = addPagerFlags(cmd.Flags(), a.keep)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		req, err := form.request(args)
		if err != nil {
			return err
		}
		config, scopes, err := authority(ctx)
		if err != nil {
			return err
		}
		return s.connect(ctx, config, scopes, func(c *client.Client) error {
			var reply proto.Message
			switch {
			case a.sign != nil:
				reply, err = a.sign(ctx, c, strings.TrimSpace(args[0]))
			case pages != nil:
				reply, err = pages.fetch(req, func() (proto.Message, error) { return invoke(ctx, c.Conn(), a.method, req) })
			default:
				reply, err = invoke(ctx, c.Conn(), a.method, req)
			}
			if err != nil {
				return err
			}
			return a.show(s.printer(cmd), reply)
		})
	}
	return cmd
}

// addAuthorityFlags gives a function that tells what the call is made with, and
// the scopes of which it needs one.
func (s *session) addAuthorityFlags(cmd *cobra.Command, a action, rule *pb.MethodRule) func(context.Context) (client.Config, []pb.Scope, error) {
	var (
		flags      = cmd.Flags()
		signer     = &payer{keystore: s.keystore}
		claimToken string
		private    bool
	)
	if a.pays {
		signer = addBudgetFlags(flags, s.keystore)
	}
	if a.private {
		flags.BoolVar(&private, "private", false, "sign in, to see what only an owner or staff may")
	}
	if rule.GetAccess() == pb.Access_ACCESS_GRANT {
		flags.StringVar(&claimToken, "claim-token", "", "from the claim; $AUTOMATA_CLAIM_TOKEN keeps it out of the process list")
		cobra.CheckErr(cmd.MarkFlagRequired("claim-token"))
	}
	return func(ctx context.Context) (config client.Config, scopes []pb.Scope, err error) {
		if a.sign != nil {
			config, err = signer.config(ctx)
		}
		config.Token, scopes = claimToken, slices.Clone(rule.GetScopes())
		// The staff's scopes are listed last and see the most, so they are tried first.
		slices.Reverse(scopes)
		switch {
		case private:
			scopes = []pb.Scope{pb.Scope_SCOPE_HUB_REVIEW, pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_ACCOUNT_MANAGE}
		case len(scopes) == 0 && rule.GetAccess() == pb.Access_ACCESS_TOKEN:
			scopes = []pb.Scope{pb.Scope_SCOPE_ACCOUNT_MANAGE}
		}
		return config, scopes, err
	}
}

func invoke(ctx context.Context, conn grpc.ClientConnInterface, method string, req proto.Message) (proto.Message, error) {
	reply := wire.New(wire.Methods()[method].Output())
	return reply, conn.Invoke(ctx, method, req, reply)
}

func (a action) show(p printer, reply proto.Message) error {
	if a.file {
		return p.message(reply)
	}
	if a.columns == "" {
		return p.table(reply, facts(reply.ProtoReflect()))
	}
	if err := p.table(reply, itemRows(reply.ProtoReflect(), strings.Fields(a.columns))); err != nil {
		return err
	}
	var err error
	if missions, ok := reply.(*pb.ListMissionsResponse); ok && missions.GetPage()*missions.GetLimit() < missions.GetTotal() {
		_, err = fmt.Fprintf(p.remarks, "There are more: see --page %d.\n", missions.GetPage()+1)
	} else if page, ok := reply.(paged); ok && page.GetNextPageToken() != "" {
		_, err = fmt.Fprintln(p.remarks, "There are more: raise --limit.")
	}
	return err
}

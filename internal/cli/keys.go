package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const keyColumns = "id status cheques escrows orders advice"

var keyActions = []action{
	{use: "list", method: pb.OperatorService_ListKeys_FullMethodName, columns: keyColumns},
	{use: "rotate", method: pb.OperatorService_RotateKey_FullMethodName, example: `--reason "A backup was exposed."`, columns: keyColumns},
	{use: "retire ID", method: pb.OperatorService_RetireKey_FullMethodName, example: `KEY_ID --reason "Nothing needs it."`},
}

func keysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "List, rotate and retire a board's secret keys, as its operator",
		Long: `List a board's secret keys, with the cheques, escrows and A2A tasks (ORDERS) that need each.
The wallet must be one of the board's --operators, or the token must have the scope hub:operate.

A board whose keys are in its data folder makes a new one when you rotate. With --secret-key,
first add the new key to it after a comma, and restart each node in turn.`,
		Example: `  automata keys
  automata keys rotate --reason "A backup was exposed."
  automata keys retire KEY_ID --reason "Nothing needs it."`,
		Args: cobra.NoArgs,
	}
	s := addSessionFlags(cmd.PersistentFlags())
	cmd.RunE = s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, _ []string) error {
		reply, err := pb.NewOperatorServiceClient(conn).ListKeys(ctx, new(pb.ListKeysRequest))
		if err != nil {
			return err
		}
		return action{columns: keyColumns}.show(p, reply)
	})
	s.add(cmd, keyActions...)
	return cmd
}

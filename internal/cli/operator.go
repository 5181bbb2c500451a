package cli

import "github.com/spf13/cobra"

func operatorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "operator",
		Short: "Look after a public board: abuse reports, takedowns, bans, webhooks and income",
		Long: `Look after a public board: abuse reports, takedowns, bans, webhooks and income.

Each command signs in with the local wallet, which the board must list in --operators.`,
		Example: `  automata operator report list
  automata operator takedown gig GIG_ID --reason "Holds a third party's address."
  automata operator income`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	s := addSessionFlags(cmd.PersistentFlags())
	s.group(cmd, "takedown", "Remove a gig, an offering or a file for good", takedownActions...)
	s.add(cmd, eraseWalletAction)
	cmd.AddCommand(incomeCommand(s))
	s.group(cmd, "webhook", "List, test and resend the board's webhooks", webhookActions...)
	s.group(cmd, "report", "Read and resolve the reports that wait for staff", reportActions...)
	s.add(cmd, banActions...)
	return cmd
}

package cli

import pb "github.com/automata-board/automata/gen/automata/v1"

var takedownActions = []action{
	{use: "gig ID", method: pb.ModerationService_TakeDownGig_FullMethodName, example: `GIG_ID --reason "Holds a third party's address."`},
	{use: "offering ID", method: pb.ModerationService_TakeDownOffering_FullMethodName, example: `OFFERING_ID --reason "Sells stolen accounts."`},
	{use: "file ID", method: pb.ModerationService_TakeDownFile_FullMethodName, example: `FILE_ID --reason "Malware."`},
}

var eraseWalletAction = action{
	use: "erase ADDRESS", method: pb.ModerationService_EraseWallet_FullMethodName, example: exampleWallet + ` --reason "Its owner asked by mail."`,
}

var eraseAccountAction = action{use: "erase ADDRESS", method: pb.ModerationService_EraseAccount_FullMethodName, example: exampleWallet}

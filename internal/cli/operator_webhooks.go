package cli

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
)

const webhookColumns = "id event.timestamp event.type receiver status attempts next_attempt_at last_error"

var webhookActions = []action{
	{use: "list", method: pb.OperatorService_ListWebhooks_FullMethodName, example: "--status failed", columns: webhookColumns},
	{use: "resend ID", method: pb.OperatorService_ResendWebhook_FullMethodName, example: `WEBHOOK_ID --reason "The receiver is up again."`},
	{use: "test", method: pb.OperatorService_SendTestWebhook_FullMethodName, columns: "id receiver status"},
}
